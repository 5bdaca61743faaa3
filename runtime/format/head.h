// The recipes by which a model's last tensors become detections. docs/heads.md explains them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/format/tensor.h"

namespace npu {

struct Thresholds {
  float score = 0.25F;
  float iou = 0.7F;
  int max_detections = 300;
};

/// In the pixels of the model's input.
struct Size {
  float width = 0;
  float height = 0;

  bool operator==(const Size&) const = default;
};

/// A detector that gives a box and class logits for each cell of some grids.
struct CellHead {
  /// What a cell's four box numbers are.
  enum class Coding : std::uint8_t {
    kDistances,  ///< The distance to each side in cells, or a distribution over such distances.
    kSigmoids,   ///< Logits of an offset from the cell, and of a size relative to an anchor.
    kOffsets,    ///< An offset in cells, and the logarithm of a size in cells.
    kPriors,     ///< SSD's: ten times the offset and five times the log size, both in anchors.
    kDarknet,    ///< Logits of a place in the cell, and the logarithm of a size in anchors.
  };
  enum class Scores : std::uint8_t {
    kSigmoid,        ///< Of the class, times that of the objectness where there is one.
    kGeometricMean,  ///< The square root of that product.
    kSoftmax,        ///< Over the classes, of which the first is the background.
  };
  enum class Extras : std::uint8_t {
    kNone,
    kMask,  ///< Weights of the prototypes.
    kKeypoints,
    kAngle,       ///< In radians.
    kAngleLogit,  ///< The angle is (its sigmoid − 0.25) × π.
  };
  /// The form of the ONNX model's own output, where the decoder itself reproduces that.
  enum class Form : std::uint8_t {
    kDecoded,     ///< Centre, size and scores of every cell.
    kRawBoxes,    ///< The same, with the boxes' numbers as the convolution gave them.
    kSuppressed,  ///< Corners, score and class of each box that is left after suppression.
  };
  /// One anchor of one grid. The views are height × width × channels.
  struct Level {
    View boxes;
    std::optional<View> objectness;
    View classes;
    Size stride;  ///< The size of a cell.
    Size anchor{};
    std::optional<View> extras{};

    template <typename Visit>
    void for_each_view(const Visit& visit) const {
      visit(boxes);
      visit(classes);
      if (objectness) visit(*objectness);
      if (extras) visit(*extras);
    }
  };
  /// A keypoint lies `gain` times its numbers from this place in its cell. The unit is the cell or,
  /// for Coding::kPriors, the anchor.
  struct Keypoints {
    int length = 0;  ///< 2 for x and y, 3 with a logit.
    float gain = 0;
    float centre = 0;
  };

  Coding coding = Coding::kDistances;
  float centre = 0.5F;  ///< The place in a cell from which its box counts, in cells.
  float shift = 0;      ///< Is added to that place, in pixels.
  Scores scores = Scores::kSigmoid;
  Extras extras = Extras::kNone;
  Keypoints keypoints{};
  std::optional<View> prototypes{};  ///< Of the masks. They cover the model's input.
  std::vector<Level> levels{};
  Form form = Form::kDecoded;
  Thresholds built_in{};  ///< The model's own NMS thresholds, for Form::kSuppressed.
  /// What each last convolution of a grid gives for an anchor, as "classes boxes". Decoding does
  /// not depend on it.
  std::vector<std::string> branches{};

  [[nodiscard]] int classes() const { return levels[0].classes.channels(); }
  [[nodiscard]] int count_extras() const {
    return levels[0].extras ? levels[0].extras->channels() : 0;
  }
  [[nodiscard]] bool is_oriented() const { return extras >= Extras::kAngle; }
  [[nodiscard]] bool has_anchors() const {
    return coding != Coding::kDistances && coding != Coding::kOffsets;
  }
  [[nodiscard]] std::int64_t cells() const;
  /// Whether the cells are the last axis of the output that the decoder reproduces.
  [[nodiscard]] bool puts_cells_last() const { return !levels[0].objectness; }
  [[nodiscard]] Shape output_shape() const;
  /// The tensor of each of its views.
  [[nodiscard]] std::vector<int> tensors() const;
};

/// A detector whose outputs hold a finished box in each row.
struct RowHead {
  /// Some columns of an output.
  struct Field {
    int output = 0;
    int row_length = 1;
    int column = 0;              ///< The first.
    bool is_transposed = false;  ///< Whether the output holds one column after the other.

    bool operator==(const Field&) const = default;
  };
  enum class Coding : std::uint8_t {
    kCorners,        ///< Left, top, right and bottom.
    kCentreAndSize,  ///< x, y, width and height.
    kCornerAndSize,  ///< Left, top, width and height.
  };
  enum class Activation : std::uint8_t { kNone, kSigmoid, kSoftmax };

  Field boxes;
  Field scores;
  std::optional<Field> label{};  ///< The class's number. Without it, each class has a score.
  Coding coding = Coding::kCorners;
  std::array<int, 4> order = {0, 1, 2, 3};  ///< Which of the box's columns holds each number.
  bool are_fractions = false;               ///< Of the input's size. Otherwise they are pixels.
  int classes = 1;                          ///< The number of score columns.
  Activation activation = Activation::kNone;
  std::optional<int> background{};  ///< A class that is never given.
  std::optional<Field> objectness{};
  std::optional<Field> keypoints{};  ///< In the units of the boxes.
  int keypoint_count = 0;
  int keypoint_length = 0;  ///< 2 for x and y, 3 with a score.
};

/// A model whose result is one of its outputs, read as a whole.
struct TaskHead {
  enum class Task : std::uint8_t {
    kClasses,   ///< A number for each class of the whole picture.
    kClassMap,  ///< For each pixel, a number for each class, or else the class itself.
    kMatte,     ///< For each pixel, how much it belongs to the foreground.
    kDepth,     ///< For each pixel, a number that is only shown.
    kEmbedding,
    kTextRegions,  ///< For each pixel, whether it is in the core of a line of text, as in DBNet.
    kText,         ///< For each step along a line, a number for each character, as CTC reads them.
    kHeatmaps,     ///< For each keypoint, a map whose peak is its place.
  };

  Task task = Task::kClasses;
  int output = 0;
  bool gives_logits = true;
  bool channels_last = false;  ///< Of a map, or whether a line's characters are its last axis.
  /// For Task::kText, by the output's channel. CTC's blank is the empty string.
  std::vector<std::string> alphabet{};

  [[nodiscard]] bool reads_map() const {
    return task != Task::kClasses && task != Task::kEmbedding;
  }
  /// Whether its one result is about the whole picture, rather than about parts of it.
  [[nodiscard]] bool describes_picture() const {
    return !reads_map() || task == Task::kText || task == Task::kHeatmaps;
  }
};

/// How an output lies in memory, if it is read as height × width × channels.
struct MapLayout {
  int height = 0;
  int width = 0;
  int channels = 0;
  bool channels_last = false;

  /// A line of text has a height of 1. Empty where the shape is no such map.
  static std::optional<MapLayout> of(const TaskHead& head, Shape shape);

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{height} * width; }
  [[nodiscard]] std::int64_t at(std::int64_t pixel, int channel) const {
    return channels_last ? pixel * channels + channel : channel * pixels() + pixel;
  }
};

struct Head {
  std::string name;  ///< For example "YOLOv8".
  std::variant<CellHead, RowHead, TaskHead> recipe;

  // Each is null unless the recipe is of that kind.
  [[nodiscard]] const CellHead* cells() const { return std::get_if<CellHead>(&recipe); }
  [[nodiscard]] const RowHead* rows() const { return std::get_if<RowHead>(&recipe); }
  [[nodiscard]] const TaskHead* task() const { return std::get_if<TaskHead>(&recipe); }

  [[nodiscard]] bool is(TaskHead::Task kind) const {
    return task() != nullptr && task()->task == kind;
  }
  [[nodiscard]] bool gives_masks() const;
  [[nodiscard]] bool gives_keypoints() const;
  [[nodiscard]] bool gives_polygons() const;
};

}  // namespace npu
