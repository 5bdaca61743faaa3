#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/evaluate/annotations.h"
#include "runtime/detections/labels.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// A class, then a centre and a size with any keypoints, or else the points of an outline.
using LabelNumbers = std::vector<float>;

struct LabelLine {
  LabelNumbers numbers;
  std::size_t picture;
  std::filesystem::path file;
  std::string text;
};

Error refuse_label(const std::filesystem::path& file, const std::string& line) {
  return {fmt::format(R"("{}" has the line "{:.60}", which is no YOLO label)", file.string(), line),
          "A line is a class from 0, then the box's centre and size as fractions of the picture."};
}

std::optional<LabelNumbers> parse_label_line(const std::string& line) {
  LabelNumbers numbers;
  for (const std::string& word : split(line, " \t,")) {
    if (!std::isfinite(numbers.emplace_back(parse_number<float>(word).value_or(NAN))))
      return std::nullopt;
  }
  if (numbers.size() < 5 || numbers[0] < 0 || numbers[0] > 1e6F ||
      numbers[0] != std::round(numbers[0]))
    return std::nullopt;
  return numbers;
}

Box stated_box(const LabelNumbers& numbers) {
  return {numbers[1] - numbers[3] / 2, numbers[2] - numbers[4] / 2, numbers[1] + numbers[3] / 2,
          numbers[2] + numbers[4] / 2};
}

Polygon read_outline(const LabelNumbers& numbers) {
  Polygon outline;
  for (std::size_t i = 2; i < numbers.size(); i += 2)
    outline.push_back({numbers[i - 1], numbers[i]});
  return outline;
}

/// With a `step` of 3 each has its visibility. Otherwise one at 0, 0 is not labelled.
std::vector<Keypoint> read_keypoints(const LabelNumbers& numbers, std::size_t step) {
  std::vector<Keypoint> points;
  for (std::size_t i = 5; i + step <= numbers.size(); i += step) {
    const bool is_placed = numbers[i] > 0 || numbers[i + 1] > 0;
    points.push_back({numbers[i], numbers[i + 1],
                      step == 3   ? numbers[i + 2]
                      : is_placed ? 1.0F
                                  : 0.0F});
  }
  return points;
}

/// Whether the line reads as a box in the picture, with most of its keypoints in or near it. An
/// outline's second point, taken for a size, seldom gives such a box.
bool reads_as_pose(const LabelNumbers& numbers, std::size_t step) {
  constexpr float kMargin = 0.02F;
  const Box box = stated_box(numbers);
  if ((numbers.size() - 5) % step != 0 || std::min(box.left, box.top) < -kMargin ||
      std::max(box.right, box.bottom) > 1 + kMargin)
    return false;
  int inside_less_outside = 0;
  for (std::size_t i = 5; i < numbers.size(); i += step) {
    const float x = numbers[i];
    const float y = numbers[i + 1];
    if (step == 3 && numbers[i + 2] != std::round(numbers[i + 2])) return false;
    if (x <= 0 && y <= 0) continue;  // The keypoint is not labelled.
    const bool is_inside = x >= box.left - kMargin && x <= box.right + kMargin &&
                           y >= box.top - kMargin && y <= box.bottom + kMargin;
    inside_less_outside += is_inside ? 1 : -1;
  }
  return inside_less_outside >= 0;
}

/// Whether the line holds the four corners of an oriented box, whose diagonals bisect each other.
bool is_parallelogram(const LabelNumbers& n) {
  return n.size() == 9 && std::hypot(n[1] + n[5] - n[3] - n[7], n[2] + n[6] - n[4] - n[8]) < 0.01F;
}

/// A line may read as a pose or as an outline, but all poses of a data set have the same length.
bool are_poses(const std::vector<LabelLine>& lines, const Model& model) {
  std::set<std::size_t> lengths;
  int votes = 0;
  for (const LabelLine& line : lines) {
    const LabelNumbers& numbers = line.numbers;
    if (numbers.size() == 5) continue;
    lengths.insert(numbers.size());
    // A 2 can only be a keypoint's visibility, since coordinates are fractions.
    if (std::find(numbers.begin() + 5, numbers.end(), 2.0F) != numbers.end()) return true;
    const bool is_pose =
        !is_parallelogram(numbers) && (reads_as_pose(numbers, 2) || reads_as_pose(numbers, 3));
    votes += is_pose ? 1 : -9;
  }
  const bool gives_masks =
      model.head && (model.head->gives_masks() || model.head->gives_polygons());
  const bool gives_keypoints = model.head && model.head->gives_keypoints();
  return lengths.size() == 1 && (gives_keypoints || (votes > 0 && !gives_masks));
}

/// 3 where every third number of every pose is a visibility, and else 2.
std::size_t count_keypoint_numbers(const std::vector<LabelLine>& lines) {
  for (const LabelLine& line : lines) {
    if ((line.numbers.size() - 5) % 3 != 0) return 2;
    for (std::size_t i = 7; i < line.numbers.size(); i += 3) {
      if (line.numbers[i] != std::round(line.numbers[i])) return 2;
    }
  }
  return 3;
}

/// The file beside the picture, or in "labels" where the picture is in "images".
std::filesystem::path find_sibling_label(const std::filesystem::path& picture) {
  std::string text = "/" + picture.string();
  if (const std::size_t place = text.rfind("/images/"); place != std::string::npos)
    text.replace(place, 8, "/labels/");
  return std::filesystem::path(text.substr(1)).replace_extension(".txt");
}

/// `pose_step` is 0 where the lines are no poses.
TrueObject read_true_box(const LabelLine& line, std::size_t pose_step, std::optional<int> classes) {
  const bool is_pose = pose_step > 0;
  const LabelNumbers& numbers = line.numbers;
  const bool is_outline = !is_pose && numbers.size() > 5 && numbers.size() % 2 == 1;
  const Box box = is_outline ? hull_of(read_outline(numbers)) : stated_box(numbers);
  if (box.width() < 0 || box.height() < 0 || std::max(box.right, box.bottom) > 2)
    throw refuse_label(line.file, line.text);
  const auto class_id = static_cast<int>(numbers[0]);
  if (classes && class_id >= *classes) {
    throw Error(fmt::format("\"{}\" has the class {}, but the model's are 0 to {}",
                            line.file.string(), class_id, *classes - 1),
                "Give the labels that the model was trained for.");
  }
  TrueObject object{class_id, box};
  if (is_outline) object.outlines = {read_outline(numbers)};
  if (is_pose) object.keypoints = read_keypoints(numbers, pose_step);
  return object;
}

}  // namespace

Annotations read_yolo_labels(const std::filesystem::path& folder, const std::filesystem::path& root,
                             const std::vector<std::filesystem::path>& pictures, const Model& model,
                             Reporter& reporter) {
  Annotations annotations{{}, true};
  std::vector<LabelLine> lines;
  std::size_t missing = 0;
  for (const std::filesystem::path& picture : pictures) {
    annotations.pictures.push_back({picture});
    std::error_code ignored;
    std::filesystem::path file =
        folder.empty() ? find_sibling_label(picture)
                       : (folder / picture.lexically_relative(root)).replace_extension(".txt");
    if (!folder.empty() && !std::filesystem::is_regular_file(file, ignored))
      file = (folder / picture.filename()).replace_extension(".txt");
    if (!std::filesystem::is_regular_file(file, ignored)) {
      ++missing;
      continue;
    }
    for (const std::string& text : read_lines(file, "label file")) {
      if (text.empty()) continue;
      const std::optional<LabelNumbers> numbers = parse_label_line(text);
      if (!numbers) throw refuse_label(file, text);
      lines.push_back({*numbers, annotations.pictures.size() - 1, file, text.substr(0, 60)});
    }
  }
  const std::size_t pose_step = are_poses(lines, model) ? count_keypoint_numbers(lines) : 0;
  for (const LabelLine& line : lines)
    annotations.pictures[line.picture].boxes.push_back(
        read_true_box(line, pose_step, count_classes(model)));
  if (missing == pictures.size()) {
    throw Error(
        fmt::format(
            R"("{}" has a label file for none of the pictures, such as "{}.txt")",
            (folder.empty() ? find_sibling_label(pictures.at(0)).parent_path() : folder).string(),
            pictures.at(0).stem().string()),
        "Give the folder of labels that belongs to these pictures.");
  }
  if (missing > 0)
    reporter.inform(
        fmt::format("{} pictures have no label file, and so are taken to show nothing", missing));
  return annotations;
}

}  // namespace npu
