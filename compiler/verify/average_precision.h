// COCO's measure of a detector, as pycocotools computes it for boxes of all sizes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/detections/detection.h"

namespace npu {

struct TrueBox {
  int class_id = 0;
  Box box;
  bool is_crowd = false;  ///< Finding it is neither right nor wrong.
};

struct JudgedPicture {
  std::vector<TrueBox> truth;
  std::vector<Detection> found;
};

/// The figures are percentages.
struct AveragePrecision {
  double over_thresholds;  ///< The mean over overlaps of 0.5 to 0.95.
  double at_half;
  std::map<int, double> by_class{};  ///< Each class's mean over the overlaps.
  double over_boxes = 0;  ///< The mean of `by_class`, with each class weighted by its true boxes.
};

/// The mean over the classes that have true boxes. Nothing where none has.
std::optional<AveragePrecision> average_precision(const std::vector<JudgedPicture>& pictures);

}  // namespace npu
