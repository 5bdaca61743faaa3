#include "compiler/data/data_set.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "runtime/detections/labels.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostClasses = 1 << 16;

/// A class that a dictionary leaves out goes by its number.
std::vector<std::string> read_names(const YAML::Node& names) {
  if (!names || names.IsNull()) return {};
  if (!names.IsMap()) return names.as<std::vector<std::string>>();
  std::vector<std::string> labels;
  for (auto& [number, label] : names.as<std::map<std::size_t, std::string>>()) {
    if (number >= kMostClasses) throw YAML::BadConversion(names.Mark());
    while (labels.size() < number) labels.push_back(std::to_string(labels.size()));
    labels.push_back(std::move(label));
  }
  return labels;
}

fs::path with_slashes(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

}  // namespace

bool is_data_set(const fs::path& path) {
  return std::ranges::count(split(".yaml .yml .YAML .YML", " "), path.extension().string()) > 0;
}

DataSet::DataSet(const fs::path& file) : file_(file) {
  try {
    const YAML::Node root = YAML::Load(valid_utf8(read_text(file, "data set")));
    if (!root.IsMap()) throw YAML::BadConversion(root.Mark());
    names_ = read_names(root["names"]);
    if (root["path"] && root["path"].IsScalar()) root_ = with_slashes(root["path"].Scalar());
    for (const char* split : {"train", "val"}) {
      const YAML::Node entry = root[split];
      if (!entry || entry.IsNull()) continue;
      splits_[split] =
          entry.IsScalar() ? std::vector{entry.Scalar()} : entry.as<std::vector<std::string>>();
    }
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("the data set \"{}\" cannot be read: {}", file.string(),
                            valid_utf8(error.what())),
                "It is YAML with `names`, a list of the classes, and `train` and `val`, folders of "
                "pictures.");
  }
}

std::vector<fs::path> DataSet::find_pictures(const std::vector<std::string>& splits) const {
  const auto split = std::ranges::find_if(splits, [&](const std::string& name) {
    return splits_.contains(name) && !splits_.at(name).empty();
  });
  if (split == splits.end()) {
    throw Error(fmt::format("the data set \"{}\" has no `{}`", file_.string(), splits[0]),
                fmt::format("Add a line such as `{0}: images/{0}`.", splits[0]));
  }
  const fs::path beside = file_.parent_path();
  std::vector<fs::path> found;
  for (const std::string& text : splits_.at(*split)) {
    const fs::path entry = with_slashes(text);
    // The file often lies in its data set, whatever `path` says, and Roboflow writes a ".." too
    // many.
    const std::vector<fs::path> readings = {
        beside / root_ / entry, (root_.empty() ? beside : root_) / entry,
        beside / "datasets" / root_ / entry, beside / entry,
        text.starts_with("../") ? beside / entry.lexically_relative("..") : beside / entry};
    std::error_code ignored;
    const auto existing = std::ranges::find_if(
        readings, [&](const fs::path& each) { return fs::exists(each, ignored); });
    if (existing == readings.end()) {
      throw Error(fmt::format(R"(the `{}` of the data set "{}" is not there: "{}")", *split,
                              file_.string(), readings[0].string()),
                  "Set its `path` to the data set's folder. Nothing is downloaded.",
                  Error::Kind::kNotFound);
    }
    found.push_back(*existing);
  }
  return found;
}

std::vector<std::string> read_any_labels(const fs::path& path, const Model& model) {
  if (!is_data_set(path)) return read_labels(path, model);
  std::vector<std::string> names = DataSet(path).names();
  const std::optional<int> classes = count_classes(model);
  if (!names.empty() && (!classes || classes == std::ssize(names))) return names;
  throw Error(fmt::format("the data set \"{}\" has {} names{}", path.string(), names.size(),
                          classes ? fmt::format(", but the model has {} classes", *classes) : ""),
              "Give the file that the model was trained with.");
}

}  // namespace npu
