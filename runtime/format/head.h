// How a model's last tensors become detections.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/format/tensor.h"

namespace npu {

struct Thresholds {
  float score = 0.25F;
  float iou = 0.7F;
  int max_detections = 300;
};

/// A YOLO head: a box and class logits for each cell of some grids.
struct GridHead {
  enum class Family : std::uint8_t {
    kYolov8,  ///< A distribution over the distances to each side.
    kYolov5,  ///< Logits of an offset from the cell, and of a size relative to an anchor.
    kYolox,   ///< An offset from the cell, and the logarithm of a size.
  };
  /// The form of the ONNX model's own output, which the head reproduces.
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
    int stride = 0;  ///< Input pixels a cell.
    float anchor_width = 0;
    float anchor_height = 0;
    /// A cell's mask coefficients or, where there are no prototypes, its keypoints.
    std::optional<View> extras{};
  };

  Family family = Family::kYolov8;
  Form form = Form::kDecoded;
  Thresholds built_in;  ///< The model's own NMS thresholds, for Form::kSuppressed.
  std::vector<Level> levels;
  std::optional<View> prototypes{};  ///< Mask prototypes. They cover the model's input.
  int keypoint_length = 0;           ///< 2 for x and y, 3 with a logit, 0 without keypoints.

  [[nodiscard]] int classes() const { return levels[0].classes.channels(); }
  [[nodiscard]] int extras() const { return levels[0].extras ? levels[0].extras->channels() : 0; }
  [[nodiscard]] std::int64_t cells() const;
  [[nodiscard]] Shape output_shape() const;
  /// The tensor of each of its views.
  [[nodiscard]] std::vector<int> tensors() const;
};

/// Outputs that list finished boxes, as corners in the input's pixels.
struct BoxList {
  /// Some numbers of each row of an output.
  struct Field {
    int output = 0;
    int row_length = 1;
    int column = 0;
  };
  Field corners;
  Field score;
  Field label;
};

/// The only output has a number for each class of the whole picture.
struct Classifier {
  bool gives_logits = true;
};

using Head = std::variant<GridHead, BoxList, Classifier>;

/// For example "YOLOv8".
std::string_view head_name(const Head& head);

}  // namespace npu
