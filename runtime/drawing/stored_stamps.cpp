#include "runtime/drawing/stored_stamps.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

Sprite turn_sprite(const Sprite& sprite, const Orientation& orientation) {
  const Rectangle size =
      orientation({0, 0, sprite.width, sprite.height}, sprite.width, sprite.height);
  Sprite turned{size.width, size.height, sprite.pixels, sprite.is_opaque, sprite.is_plain};
  for (int i = 0; !sprite.is_plain && i < std::ssize(sprite.pixels); ++i) {
    const Rectangle place =
        orientation({i % sprite.width, i / sprite.width, 1, 1}, sprite.width, sprite.height);
    turned.pixels[place.y * size.width + place.x] = sprite.pixels[i];
  }
  return turned;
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

/// For a picture of this size.
Stamp turn_stamp(const Stamp& stamp, const Orientation& orientation, const Rectangle& picture) {
  if (orientation == Orientation()) return stamp;
  const Rectangle place = orientation({stamp.x, stamp.y, stamp.sprite->width, stamp.sprite->height},
                                      picture.width, picture.height);
  return {place.x, place.y,
          std::make_shared<const Sprite>(turn_sprite(*stamp.sprite, orientation))};
}

Stamp squeeze_across(const Stamp& stamp, double factor) {
  const auto left = static_cast<int>(std::floor(stamp.x * factor));
  const int width = static_cast<int>(std::ceil((stamp.x + stamp.sprite->width) * factor)) - left;
  return {left, stamp.y, std::make_shared<const Sprite>(resize_across(*stamp.sprite, width))};
}

}  // namespace

Stamp to_stored(Stamp stamp, const Display& display, const Rectangle& picture) {
  const Orientation back = display.orientation().inverse();
  const Rectangle upright = display.upright(picture.width, picture.height);
  const Rectangle stretched = back(upright, upright.width, upright.height);
  stamp = turn_stamp(stamp, back, upright);
  if (stretched.width != picture.width)
    stamp = squeeze_across(stamp, 1.0 * picture.width / stretched.width);
  if (stretched.height != picture.height) {
    const Orientation transposition{.transposes = true};
    stamp = squeeze_across(turn_stamp(stamp, transposition, {}),
                           1.0 * picture.height / stretched.height);
    stamp = turn_stamp(stamp, transposition, {});
  }
  return {picture.x + stamp.x, picture.y + stamp.y, stamp.sprite};
}

}  // namespace npu
