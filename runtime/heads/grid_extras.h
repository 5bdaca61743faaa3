// What a YOLOv8 head may have for each cell besides its box: a mask or keypoints.
#pragma once

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/annotation.h"
#include "runtime/format/model.h"

namespace npu {

/// As the ONNX model gives them. `cell` counts within the level.
std::vector<float> decode_extras(const GridHead& head, const GridHead::Level& level,
                                 const Memory& memory, int cell);

std::vector<Keypoint> to_keypoints(const GridHead& head, const std::vector<float>& extras);

/// Weighs the prototypes around a box. Both are in the pixels of the model's input.
Mask make_mask(const View& prototypes, const Memory& memory, const Preprocessing& input,
               const std::vector<float>& weights, const Box& box);

}  // namespace npu
