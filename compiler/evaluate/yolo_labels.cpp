#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "compiler/evaluate/annotations.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// A class, then a centre and a size with any keypoints, or else the points of an outline.
std::optional<TrueBox> parse_label_line(const std::string& line) {
  std::vector<float> numbers;
  for (const std::string& word : split(line, " \t,")) {
    const char* last = word.data() + word.size();
    const auto [end, failure] = std::from_chars(word.data(), last, numbers.emplace_back());
    if (failure != std::errc() || end != last || !std::isfinite(numbers.back()))
      return std::nullopt;
  }
  if (numbers.size() < 5 || numbers[0] < 0 || numbers[0] > 1e6F ||
      numbers[0] != std::round(numbers[0]))
    return std::nullopt;
  Box box{numbers[1] - numbers[3] / 2, numbers[2] - numbers[4] / 2, numbers[1] + numbers[3] / 2,
          numbers[2] + numbers[4] / 2};
  // A keypoint's third number says how visible it is, and 2 is no fraction.
  if (numbers.size() > 5 && numbers.size() % 2 == 1 &&
      std::find(numbers.begin() + 1, numbers.end(), 2.0F) == numbers.end()) {
    box = {numbers[1], numbers[2], numbers[1], numbers[2]};
    for (std::size_t i = 3; i < numbers.size(); i += 2) {
      box = {std::min(box.left, numbers[i]), std::min(box.top, numbers[i + 1]),
             std::max(box.right, numbers[i]), std::max(box.bottom, numbers[i + 1])};
    }
  }
  if (box.width() < 0 || box.height() < 0 || std::max(box.right, box.bottom) > 2)
    return std::nullopt;
  return TrueBox{static_cast<int>(numbers[0]), box};
}

std::vector<TrueBox> read_label_file(const std::filesystem::path& path,
                                     std::optional<int> classes) {
  std::vector<TrueBox> boxes;
  for (const std::string& line : read_lines(path, "label file")) {
    const std::optional<TrueBox> box = parse_label_line(line);
    if (!box) {
      throw Error(
          fmt::format(R"("{}" has the line "{:.60}", which is no YOLO label)", path.string(), line),
          "A line is a class from 0, then the box's centre and size as fractions of the picture.");
    }
    if (classes && box->class_id >= *classes) {
      throw Error(fmt::format("\"{}\" has the class {}, but the model's are 0 to {}", path.string(),
                              box->class_id, *classes - 1),
                  "Give the labels that the model was trained for.");
    }
    boxes.push_back(*box);
  }
  return boxes;
}

}  // namespace

Annotations read_yolo_labels(const std::filesystem::path& folder, const std::filesystem::path& root,
                             const std::vector<std::filesystem::path>& pictures,
                             std::optional<int> classes, Reporter& reporter) {
  Annotations annotations{{}, true};
  std::size_t missing = 0;
  for (const std::filesystem::path& picture : pictures) {
    std::error_code ignored;
    std::filesystem::path file =
        (folder / picture.lexically_relative(root)).replace_extension(".txt");
    if (!std::filesystem::is_regular_file(file, ignored))
      file = (folder / picture.filename()).replace_extension(".txt");
    const bool is_there = std::filesystem::is_regular_file(file, ignored);
    annotations.pictures.push_back(
        {picture, is_there ? read_label_file(file, classes) : std::vector<TrueBox>()});
    if (!is_there) ++missing;
  }
  if (missing == pictures.size()) {
    throw Error(fmt::format(R"("{}" has a label file for none of the pictures, such as "{}.txt")",
                            folder.string(), pictures.at(0).stem().string()),
                "Give the folder of labels that belongs to these pictures.");
  }
  if (missing > 0)
    reporter.inform(
        fmt::format("{} pictures have no label file, and so are taken to show nothing", missing));
  return annotations;
}

}  // namespace npu
