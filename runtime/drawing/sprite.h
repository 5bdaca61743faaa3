#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/preprocess/orientation.h"

namespace npu {

struct Sprite {
  int width = 0;
  int height = 0;
  std::vector<std::uint32_t> pixels;  ///< 0xAARRGGBB, not multiplied by the alpha.
  bool is_opaque = false;
  bool is_plain = false;  ///< Whether it is opaque, and all its pixels are the same.
};

inline std::shared_ptr<Sprite> plain_sprite(int width, int height, std::uint32_t color) {
  return std::make_shared<Sprite>(Sprite{
      width, height, std::vector(static_cast<std::size_t>(width) * height, color), true, true});
}

/// A sprite, and its top left corner in the frame. It may stick out.
struct PlacedSprite {
  int x = 0;
  int y = 0;
  std::shared_ptr<const Sprite> sprite;
};

PlacedSprite draw_mask(const Mask& mask, const Box& box, std::uint32_t color);

/// Draws a dot for each keypoint that is likely visible. COCO's 17 are joined to a skeleton.
std::vector<PlacedSprite> draw_keypoints(const std::vector<Keypoint>& points, std::uint32_t color,
                                         int line);

/// Draws the sides, as far as they lie in a picture of this size.
std::vector<PlacedSprite> draw_polygon(const Polygon& polygon, const Rectangle& picture,
                                       std::uint32_t color, int line);

/// Turns and squeezes a sprite for the upright picture as the picture is stored, so that it looks
/// right when shown. `picture` is the stored picture's place in its frame.
PlacedSprite to_stored(PlacedSprite placed, const Display& display, const Rectangle& picture);

}  // namespace npu
