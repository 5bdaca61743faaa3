#include "runtime/drawing/sprite.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

Sprite turn_sprite(const Sprite& sprite, const Orientation& orientation) {
  const Rectangle size = orientation.turned(sprite.width, sprite.height);
  return {size.width, size.height,
          sprite.is_plain ? sprite.pixels
                          : orientation.turned(sprite.pixels, sprite.width, sprite.height),
          sprite.is_opaque, sprite.is_plain};
}

/// Each pixel is the mean of what it covers, which keeps thin strokes of text.
Sprite resize_across(const Sprite& sprite, int width) {
  Sprite resized{width, sprite.height, {}, sprite.is_opaque, sprite.is_plain};
  const std::int64_t own = sprite.width;
  for (std::int64_t y = 0; y < sprite.height; ++y) {
    // In units of which an old pixel has `width`, and a new one `own`.
    for (std::int64_t start = 0; start < width * own; start += own) {
      std::uint32_t pixel = 0;
      for (unsigned shift = 0; shift < 32; shift += 8) {
        std::int64_t sum = 0;
        for (std::int64_t x = start / width; x * width < start + own; ++x) {
          sum += (std::min((x + 1) * width, start + own) - std::max(x * width, start)) *
                 (sprite.pixels[y * own + x] >> shift & 0xFFU);
        }
        pixel |= static_cast<std::uint32_t>(sum / own) << shift;
      }
      resized.pixels.push_back(pixel);
    }
  }
  return resized;
}

/// Turns a sprite along with its picture, of which only the size is used.
PlacedSprite turn_placed(const PlacedSprite& placed, const Orientation& orientation,
                         const Rectangle& picture) {
  if (orientation == Orientation()) return placed;
  const Rectangle place =
      orientation({placed.x, placed.y, placed.sprite->width, placed.sprite->height}, picture.width,
                  picture.height);
  return {place.x, place.y,
          std::make_shared<const Sprite>(turn_sprite(*placed.sprite, orientation))};
}

PlacedSprite squeeze_across(const PlacedSprite& placed, double factor) {
  const auto left = static_cast<int>(std::floor(placed.x * factor));
  const int width = static_cast<int>(std::ceil((placed.x + placed.sprite->width) * factor)) - left;
  return {left, placed.y, std::make_shared<const Sprite>(resize_across(*placed.sprite, width))};
}

}  // namespace

PlacedSprite to_stored(PlacedSprite placed, const Display& display, const Rectangle& picture) {
  const Orientation back = display.orientation().inverse();
  const Rectangle upright = display.upright(picture.width, picture.height);
  const Rectangle stretched = back(upright, upright.width, upright.height);
  placed = turn_placed(placed, back, upright);
  if (stretched.width != picture.width)
    placed = squeeze_across(placed, 1.0 * picture.width / stretched.width);
  if (stretched.height != picture.height) {
    const Orientation transposition{.transposes = true};
    placed = squeeze_across(turn_placed(placed, transposition, {}),
                            1.0 * picture.height / stretched.height);
    placed = turn_placed(placed, transposition, {});
  }
  return {picture.x + placed.x, picture.y + placed.y, placed.sprite};
}

}  // namespace npu
