// What a YOLOv8 head may have for each cell besides its box: a mask or keypoints.
#pragma once

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/annotation.h"
#include "runtime/format/model.h"

namespace npu {

/// A cell's mask coefficients or keypoints, as in the ONNX model. `cell` counts within the level.
std::vector<float> decode_extras(const GridHead& head, const GridHead::Level& level,
                                 const Memory& memory, int cell);

std::vector<Keypoint> to_keypoints(const GridHead& head, const std::vector<float>& extras);

/// Sums the weighted prototypes around a box. The box and the mask are in the model input's pixels.
Mask make_mask(const View& prototypes, const Memory& memory, const Preprocessing& input,
               const std::vector<float>& weights, const Box& box);

}  // namespace npu
