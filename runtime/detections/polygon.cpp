#include "runtime/detections/polygon.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// Twice the area of the triangle, positive where it is clockwise on the screen.
double cross(const Point& origin, const Point& a, const Point& b) {
  return (double{a.x} - origin.x) * (double{b.y} - origin.y) -
         (double{a.y} - origin.y) * (double{b.x} - origin.x);
}

double signed_area(const Polygon& polygon) {
  double sum = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i)
    sum += cross(polygon[0], polygon[i - 1], polygon[i]);
  return sum / 2;
}

/// The part of the polygon on one side of a line: the side where cross() has the sign of `side`.
Polygon cut(const Polygon& polygon, const Point& from, const Point& to, double side) {
  Polygon kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point& point = polygon[i];
    const Point& next = polygon[(i + 1) % polygon.size()];
    const double here = side * cross(from, to, point);
    const double there = side * cross(from, to, next);
    if (here >= 0) kept.push_back(point);
    if ((here >= 0) == (there >= 0)) continue;
    const auto share = static_cast<float>(here / (here - there));
    kept.push_back({point.x + (next.x - point.x) * share, point.y + (next.y - point.y) * share});
  }
  return kept;
}

/// Andrew's monotone chain.
Polygon convex_hull(std::vector<Point> points) {
  std::ranges::sort(points, {}, [](const Point& point) { return std::pair(point.x, point.y); });
  Polygon hull;
  for (int half = 0; half < 2; ++half) {
    const std::size_t start = hull.size();
    for (const Point& point : points) {
      while (hull.size() >= start + 2 && cross(hull[hull.size() - 2], hull.back(), point) <= 0)
        hull.pop_back();
      hull.push_back(point);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull;
}

/// The rectangle around the polygon whose sides run along and across a direction.
OrientedBox enclose_along(const Polygon& polygon, double cosine, double sine) {
  constexpr double kFar = std::numeric_limits<double>::max();
  double left = kFar;
  double top = kFar;
  double right = -kFar;
  double bottom = -kFar;
  for (const auto& [x, y] : polygon) {
    left = std::min(left, x * cosine + y * sine);
    right = std::max(right, x * cosine + y * sine);
    top = std::min(top, y * cosine - x * sine);
    bottom = std::max(bottom, y * cosine - x * sine);
  }
  const double along = (left + right) / 2;
  const double across = (top + bottom) / 2;
  return {along * cosine - across * sine,
          along * sine + across * cosine,
          right - left,
          bottom - top,
          cosine,
          sine};
}

}  // namespace

Polygon OrientedBox::corners() const {
  const auto corner = [&](double along, double across) {
    return Point{static_cast<float>(x + along * width * cosine - across * height * sine),
                 static_cast<float>(y + along * width * sine + across * height * cosine)};
  };
  return {corner(-0.5, -0.5), corner(0.5, -0.5), corner(0.5, 0.5), corner(-0.5, 0.5)};
}

Box hull_of(const Polygon& polygon) {
  Box hull{polygon[0].x, polygon[0].y, polygon[0].x, polygon[0].y};
  for (const auto& [x, y] : polygon) hull = unite(hull, {x, y, x, y});
  return hull;
}

float overlap(const Polygon& a, const Polygon& b) {
  const double area = signed_area(b);
  Polygon both = a;
  for (std::size_t i = 0; i < b.size() && !both.empty(); ++i)
    both = cut(both, b[i], b[(i + 1) % b.size()], area);
  const double shared = area == 0 ? 0 : std::abs(signed_area(both));
  return shared > 0
             ? static_cast<float>(shared / (std::abs(signed_area(a)) + std::abs(area) - shared))
             : 0;
}

OrientedBox enclose(std::vector<Point> points) {
  OrientedBox best = enclose_along(points, 1, 0);
  const Polygon hull = convex_hull(std::move(points));
  for (std::size_t i = 0; i < hull.size(); ++i) {
    const Point& next = hull[(i + 1) % hull.size()];
    double x = next.x - hull[i].x;
    double y = next.y - hull[i].y;
    if (std::abs(y) > std::abs(x)) x = std::exchange(y, -x);
    const double length = std::copysign(std::sqrt(x * x + y * y), x);
    if (length == 0) continue;
    const OrientedBox box = enclose_along(hull, x / length, y / length);
    if (box.width * box.height < best.width * best.height) best = box;
  }
  return best;
}

}  // namespace npu
