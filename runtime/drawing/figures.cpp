// Masks, polygons and keypoints as sprites, in the pixels of their picture.
#include "runtime/drawing/sprite.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace npu {
namespace {

constexpr std::uint32_t kColorBits = 0xFFFFFFU;
constexpr std::uint32_t kMaskAlpha = 112;
constexpr float kLeastShownScore = 0.5F;
constexpr std::size_t kCocoKeypoints = 17;
// clang-format off
constexpr auto kBones = std::to_array<std::array<std::size_t, 2>>({
    {0, 1},   {0, 2},   {1, 3},   {2, 4},      // The face.
    {5, 7},   {7, 9},   {6, 8},   {8, 10},     // The arms.
    {5, 6},   {5, 11},  {6, 12},  {11, 12},    // The trunk.
    {11, 13}, {13, 15}, {12, 14}, {14, 16}});  // The legs.
// clang-format on

/// A line with round ends and smooth edges.
PlacedSprite draw_stroke(const Keypoint& from, const Keypoint& to, double radius,
                         std::uint32_t color) {
  const auto left = static_cast<int>(std::floor(std::min(from.x, to.x) - radius));
  const auto top = static_cast<int>(std::floor(std::min(from.y, to.y) - radius));
  const auto sprite = std::make_shared<Sprite>(
      Sprite{static_cast<int>(std::ceil(std::max(from.x, to.x) + radius)) - left,
             static_cast<int>(std::ceil(std::max(from.y, to.y) + radius)) - top,
             {}});
  const double across = to.x - from.x;
  const double down = to.y - from.y;
  const double length = std::max(across * across + down * down, 1e-6);
  for (int row = 0; row < sprite->height; ++row) {
    for (int column = 0; column < sprite->width; ++column) {
      double x = left + column + 0.5 - from.x;
      double y = top + row + 0.5 - from.y;
      const double along = std::clamp((x * across + y * down) / length, 0.0, 1.0);
      x -= along * across;
      y -= along * down;
      const double cover = std::clamp(radius + 0.5 - std::sqrt(x * x + y * y), 0.0, 1.0);
      sprite->pixels.push_back(static_cast<std::uint32_t>(255 * cover) << 24U |
                               (color & kColorBits));
    }
  }
  return {left, top, sprite};
}

}  // namespace

PlacedSprite draw_mask(const Mask& mask, const Box& box, std::uint32_t color) {
  const auto [area, marks] = rasterize(mask, box);
  const auto sprite = std::make_shared<Sprite>(
      Sprite{area.width, area.height, std::vector<std::uint32_t>(marks.size())});
  std::ranges::transform(marks, sprite->pixels.begin(), [&](std::uint32_t mark) {
    return (mark * kMaskAlpha) << 24U | (color & kColorBits);
  });
  return {area.x, area.y, sprite};
}

std::vector<PlacedSprite> draw_polygon(const Polygon& polygon, const Rectangle& picture,
                                       std::uint32_t color, int line) {
  // A slanting side is drawn in short strokes, since a sprite covers its stroke's whole hull.
  constexpr float kLongestStroke = 32;
  constexpr float kMostStrokes = 1024;
  const auto is_inside = [&](const Keypoint& point) {
    return point.x >= -kLongestStroke && point.x <= picture.width + kLongestStroke &&
           point.y >= -kLongestStroke && point.y <= picture.height + kLongestStroke;
  };
  std::vector<PlacedSprite> sprites;
  for (std::size_t i = 0; i < (polygon.size() == 2 ? 1 : polygon.size()); ++i) {
    const Point& from = polygon[i];
    const Point& to = polygon[(i + 1) % polygon.size()];
    const float count = std::ceil(std::hypot(to.x - from.x, to.y - from.y) / kLongestStroke);
    const auto at = [&](int step) {
      return Keypoint{std::lerp(from.x, to.x, step / count), std::lerp(from.y, to.y, step / count)};
    };
    for (int step = 0; count <= kMostStrokes && step < count; ++step) {
      if (is_inside(at(step)))
        sprites.push_back(draw_stroke(at(step), at(step + 1), line / 2.0, color));
    }
  }
  return sprites;
}

std::vector<PlacedSprite> draw_keypoints(const std::vector<Keypoint>& points, std::uint32_t color,
                                         int line) {
  std::vector<PlacedSprite> sprites;
  for (const auto& [from, to] : kBones) {
    if (points.size() == kCocoKeypoints &&
        std::min(points[from].score, points[to].score) >= kLeastShownScore)
      sprites.push_back(draw_stroke(points[from], points[to], line / 2.0, color));
  }
  for (const Keypoint& point : points) {
    if (point.score >= kLeastShownScore)
      sprites.push_back(draw_stroke(point, point, 1.25 * line, kColorBits));
  }
  return sprites;
}

}  // namespace npu
