// Masks and keypoints as sprites, in the pixels of their picture.
#pragma once

#include "runtime/detections/annotation.h"
#include "runtime/drawing/sprite.h"

namespace npu {

PlacedSprite draw_mask(const Mask& mask, const Box& box, std::uint32_t color);

/// Draws a dot for each keypoint that is likely visible. COCO's 17 are joined to a skeleton.
std::vector<PlacedSprite> draw_keypoints(const std::vector<Keypoint>& points, std::uint32_t color,
                                         int line);

}  // namespace npu
