#include "compiler/cli/draw.h"

#include <algorithm>

namespace npu::cli {

void draw_detections(Painter& painter, const std::vector<Detection>& detections,
                     const std::vector<std::string>& labels, Image& image) {
  std::vector<Annotation> annotations;
  annotations.reserve(detections.size());
  for (const Detection& each : detections)
    annotations.push_back({each, label_of(labels, each.class_id)});
  for (const auto& [left, top, sprite] :
       painter.paint(annotations, {0, 0, image.width, image.height})) {
    for (std::int64_t y = std::max(top, 0); y < std::min(top + sprite->height, image.height); ++y) {
      for (std::int64_t x = std::max(left, 0); x < std::min(left + sprite->width, image.width);
           ++x) {
        const std::uint32_t color = sprite->pixels[(y - top) * sprite->width + x - left];
        for (unsigned channel = 0; channel < 3; ++channel) {
          image.pixels[(y * image.width + x) * 3 + channel] =
              static_cast<std::uint8_t>(color >> (8 * channel));
        }
      }
    }
  }
}

}  // namespace npu::cli
