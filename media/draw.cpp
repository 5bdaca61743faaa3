#include "media/draw.h"

#include <algorithm>

#include "runtime/drawing/painter.h"

namespace npu {
namespace {

void draw_annotations(Painter& painter, const std::vector<Annotation>& annotations, Image& image) {
  for (const auto& [left, top, sprite] :
       painter.paint(annotations, {0, 0, image.width, image.height})) {
    for (std::int64_t y = std::max(top, 0); y < std::min(top + sprite->height, image.height); ++y) {
      for (std::int64_t x = std::max(left, 0); x < std::min(left + sprite->width, image.width);
           ++x) {
        const std::uint32_t color = sprite->pixels[(y - top) * sprite->width + x - left];
        const std::uint32_t alpha = color >> 24U;
        for (unsigned channel = 0; channel < 3; ++channel) {
          std::uint8_t& sample = image.pixels[(y * image.width + x) * 3 + channel];
          sample = ((color >> (8 * channel) & 0xFFU) * alpha + sample * (255 - alpha)) / 255;
        }
      }
    }
  }
}

}  // namespace

DrawAnnotations make_drawing() {
  return [painter = std::make_shared<Painter>()](const auto& annotations, Image& image) {
    draw_annotations(*painter, annotations, image);
  };
}

}  // namespace npu
