#include "runtime/preprocess/fit.h"

#include <algorithm>
#include <cmath>

#include "runtime/format/limits.h"
#include "runtime/support/error.h"

namespace npu {

void check_picture_size(int width, int height, std::string_view name) {
  const bool is_empty = width < 1 || height < 1;
  if (!is_empty && std::int64_t{width} * height <= kMaxPixels) return;
  throw Error(fmt::format("{} has {}×{} pixels{}", name, width, height,
                          is_empty ? "" : ", which is more than 2^28"),
              is_empty ? "Give one that is not empty." : "Scale it down, or cut it into parts.");
}

Fit fit_picture(const Preprocessing& steps, int width, int height) {
  const double scale_x = static_cast<double>(steps.width) / width;
  const double scale_y = static_cast<double>(steps.height) / height;
  if (steps.resize == ResizeMode::kStretch) {
    return {width, height, {0, 0, steps.width, steps.height}, scale_x, scale_y};
  }
  if (steps.resize == ResizeMode::kLine) {
    const auto across =
        static_cast<int>(std::min<double>(std::ceil(width * scale_y - 1e-9), steps.width));
    return {width, height, {0, 0, across, steps.height}, 1.0 * across / width, scale_y};
  }
  const double scale =
      steps.resize == ResizeMode::kCrop ? std::max(scale_x, scale_y) : std::min(scale_x, scale_y);
  // Halves go to the even side, as in the Python that the models were trained with.
  const auto scaled = [&](int side) {
    return static_cast<int>(std::clamp(std::nearbyint(side * scale), 1.0, 1e9));
  };
  Rectangle placed{0, 0, scaled(width), scaled(height)};
  if (steps.resize != ResizeMode::kLetterboxTopLeft) {
    placed.x = (steps.width - placed.width) / 2;
    placed.y = (steps.height - placed.height) / 2;
  }
  return {width, height, placed, scale, scale};
}

Rectangle visible_part(const Preprocessing& steps, const Fit& fit) {
  return {std::max(fit.placed.x, 0), std::max(fit.placed.y, 0),
          std::min(fit.placed.width, steps.width), std::min(fit.placed.height, steps.height)};
}

}  // namespace npu
