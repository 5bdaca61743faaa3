#include "gst/infer/straighten.h"

#include <algorithm>
#include <cmath>

#include "runtime/engine/preprocessor.h"

namespace npu::gst {
namespace {

/// Reading gains nothing from more pixels than this along a side.
constexpr double kLongestSide = 2048;

/// Puts the corners clockwise on the screen, from the start of the side that most runs to the
/// right.
void start_at_top_left(Polygon& corners) {
  const auto side = [&](int i) {
    return Point{corners[(i + 1) % 4].x - corners[i].x, corners[(i + 1) % 4].y - corners[i].y};
  };
  if (side(0).x * side(1).y < side(0).y * side(1).x) std::ranges::reverse(corners);
  const int first = std::ranges::min(
      {0, 1, 2, 3}, {}, [&](int i) { return std::abs(std::atan2(side(i).y, side(i).x)); });
  std::ranges::rotate(corners, corners.begin() + first);
}

int whole_side(double length) {
  return static_cast<int>(length > 2 ? std::min(std::round(length), kLongestSide) : 2);
}

}  // namespace

Frame straighten(const Frame& frame, Polygon corners, std::vector<std::uint8_t>& pixels) {
  const Preprocessing steps{.height = whole_side(frame.height()),
                            .width = whole_side(frame.width()),
                            .resize = ResizeMode::kStretch};
  const std::ptrdiff_t row = std::ptrdiff_t{3} * steps.width;
  std::vector<std::uint8_t> source(row * steps.height);
  ThreadTeam team(1);
  const Fit fit = Preprocessor(steps, team).run(frame, source.data());

  start_at_top_left(corners);
  const Point& origin = corners[0];
  const Point along{corners[1].x - origin.x, corners[1].y - origin.y};
  const Point down{corners[3].x - origin.x, corners[3].y - origin.y};
  const int width = whole_side(std::sqrt(along.x * along.x + along.y * along.y));
  const int height = whole_side(std::sqrt(down.x * down.x + down.y * down.y));
  // Places beyond the frame take its edge.
  const auto inside = [](double place, int size) {
    return place > 0.5 ? std::min(place - 0.5, size - 1.001) : 0;
  };
  pixels.clear();
  for (int i = 0; i < width * height; ++i) {
    const int line = i / width;
    const double u = (i % width + 0.5) / width;
    const double v = (line + 0.5) / height;
    const double x = inside((origin.x + u * along.x + v * down.x) * fit.scale_x, steps.width);
    const double y = inside((origin.y + u * along.y + v * down.y) * fit.scale_y, steps.height);
    const auto between = [&](const std::uint8_t* at) {
      return std::lerp(1.0 * at[0], 1.0 * at[3], x - std::floor(x));
    };
    const std::uint8_t* first =
        &source[static_cast<std::ptrdiff_t>(y) * row + 3 * static_cast<std::ptrdiff_t>(x)];
    for (const std::uint8_t* at = first; at < first + 3; ++at) {
      pixels.push_back(static_cast<std::uint8_t>(
          std::lround(std::lerp(between(at), between(at + row), y - std::floor(y)))));
    }
  }
  return Frame::packed(pixels.data(), width, height, std::ptrdiff_t{3} * width, false);
}

}  // namespace npu::gst
