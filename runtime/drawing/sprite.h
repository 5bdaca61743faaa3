#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace npu {

struct Sprite {
  int width = 0;
  int height = 0;
  std::vector<std::uint32_t> pixels;  ///< 0xAARRGGBB, not multiplied by the alpha.
  bool is_opaque = false;
  bool is_plain = false;  ///< Whether it is opaque, and all its pixels are the same.
};

/// A sprite, and its top left corner in the frame. It may stick out.
struct PlacedSprite {
  int x = 0;
  int y = 0;
  std::shared_ptr<const Sprite> sprite;
};

}  // namespace npu
