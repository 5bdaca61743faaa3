
#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "runtime/detections/labels.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

using LabelsByClass = std::map<int, std::string>;

/// Without a count of classes, a larger number at the start of a line is part of its label.
constexpr int kMostNumberedClasses = 1 << 16;

/// Parses lines such as "0 person", "0: person" or "0,person". Empty unless every line has that
/// form and a number of its own.
LabelsByClass split_numbers_off(const std::vector<std::string>& lines) {
  LabelsByClass labels;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    int number = -1;
    const std::string_view rest(
        std::from_chars(line.data(), line.data() + line.size(), number).ptr);
    std::string_view label = trim(rest);
    if (label.size() > 1 && (label.find_first_of(":,;=") == 0 || rest.starts_with(". ")))
      label = trim(label.substr(1));
    if (number < 0 || label.size() == rest.size() || !labels.emplace(number, label).second)
      return {};
  }
  return labels;
}

/// The labels of a numbered file. Empty where numbers are part of them, as in "30 km/h", "2 stars".
LabelsByClass read_numbered(const std::vector<std::string>& lines, std::optional<int> classes) {
  LabelsByClass labels = split_numbers_off(lines);
  if (labels.empty()) return {};
  const int first = labels.begin()->first;
  const int last = labels.rbegin()->first;
  std::set<std::string> names;
  for (const auto& [number, name] : labels) names.insert(name);
  const bool counts_from_0 = first == 0 && last + 1 == std::ssize(labels);
  if (!counts_from_0 && (first > 1 || 4 * names.size() <= 3 * labels.size())) return {};
  if (!classes) return last < kMostNumberedClasses ? labels : LabelsByClass();
  if (counts_from_0 || last < *classes) return labels;
  if (first != 1 || last != *classes || last != std::ssize(labels)) return {};
  LabelsByClass from_0;
  for (const auto& [number, name] : labels) from_0[number - 1] = name;
  return from_0;
}

/// A blank line holds the place of a class, unless the file has all its labels without it or
/// has one after every label.
LabelsByClass read_in_order(const std::vector<std::string>& lines, std::optional<int> classes) {
  LabelsByClass by_line;
  LabelsByClass packed;
  bool is_double_spaced = true;
  for (int i = 0; i < std::ssize(lines); ++i) {
    if (lines[i].empty()) continue;
    is_double_spaced = is_double_spaced && i == 2 * std::ssize(packed);
    by_line[i] = lines[i];
    packed.emplace(packed.size(), lines[i]);
  }
  if (packed.empty() || classes == std::ssize(packed)) return packed;
  const int used = by_line.rbegin()->first + 1;
  if (!classes) return is_double_spaced && packed.size() > 2 ? packed : by_line;
  if (used != *classes && std::ssize(lines) != *classes) return packed;
  by_line.try_emplace(*classes - 1);
  return by_line;
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path, const Model& model) {
  const std::vector<std::string> lines = read_lines(path, "label file");
  if (std::ranges::any_of(lines, [](const auto& line) { return line.starts_with("names:"); })) {
    throw Error(fmt::format("the label file \"{}\" is a data set's YAML file", path.string()),
                "Name it .yaml, and give it to `npu compile --labels`, which keeps its names in "
                "the binary.");
  }
  const std::optional<int> classes = count_classes(model);
  LabelsByClass found = read_numbered(lines, classes);
  if (found.empty()) {
    // Not every head says how many classes there are, but the model's own labels may.
    const auto filled = std::ssize(lines) - std::ranges::count(lines, "");
    found = read_in_order(lines, !classes && filled == std::ssize(model.labels)
                                     ? std::optional<int>(filled)
                                     : classes);
  }
  const int count = found.empty() ? 0 : found.rbegin()->first + 1;
  if (count == 0 || (classes && count != *classes)) {
    throw Error(fmt::format("the label file \"{}\" has {} labels{}", path.string(), count,
                            classes ? fmt::format(", but the model has {} classes", *classes) : ""),
                classes == count - 1
                    ? fmt::format("If its first line, \"{}\", is a title or a background class, "
                                  "remove it.",
                                  found.begin()->second)
                    : "Write one label a line, in the order of the classes.");
  }
  std::vector<std::string> labels(count);
  for (int i = 0; i < count; ++i) labels[i] = found[i].empty() ? std::to_string(i) : found[i];
  return labels;
}

}  // namespace npu
