#include "runtime/events/boundaries.h"

#include <algorithm>
#include <cmath>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr std::size_t kMostBoundaries = 64;
constexpr std::size_t kMostCorners = 256;

/// Twice the signed area of a triangle.
double turn_of(const Point& a, const Point& b, const Point& point) {
  return (double{point.x} - a.x) * (double{b.y} - a.y) -
         (double{point.y} - a.y) * (double{b.x} - a.x);
}

double distance_to_side(const Point& a, const Point& b, const Point& point) {
  const double across = b.x - a.x;
  const double down = b.y - a.y;
  const double along = std::clamp(((point.x - a.x) * across + (point.y - a.y) * down) /
                                      std::max(across * across + down * down, 1e-12),
                                  0.0, 1.0);
  return std::hypot(point.x - a.x - along * across, point.y - a.y - along * down);
}

/// Is empty for an outline that has an inside.
std::string find_flaw(const Polygon& zone) {
  const std::size_t count = zone.size();
  double area = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Point& a = zone[i];
    const Point& b = zone[(i + 1) % count];
    area += turn_of(zone[0], a, b);
    for (std::size_t k = i + 2; k < count; ++k) {
      const Point& c = zone[k];
      const Point& d = zone[(k + 1) % count];
      if (turn_of(a, b, c) * turn_of(a, b, d) < 0 && turn_of(c, d, a) * turn_of(c, d, b) < 0)
        return fmt::format("its sides from the points {} and {} cross", i + 1, k + 1);
    }
  }
  return std::abs(area) < 1e-7 ? "it has no area" : "";
}

/// Returns what is wrong with the numbers, if anything is.
std::string read_points(std::string_view text, bool is_line, Polygon& points) {
  if (static_cast<std::size_t>(std::ranges::count(text, ',')) >= 2 * kMostCorners)
    return fmt::format("it has more than {} points", kMostCorners);
  std::vector<float> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string_view word = trim(text.substr(start, end - start));
    const float number = numbers.emplace_back(parse_number<float>(word).value_or(-1));
    if (!(number >= 0 && number <= 1))
      return fmt::format("its number {} is \"{}\", and no fraction from 0 to 1", numbers.size(),
                         word);
    start = end + 1;
  }
  if (is_line ? numbers.size() != 4 : numbers.size() < 6 || numbers.size() % 2 != 0) {
    return fmt::format("it has {} numbers, and needs an x and a y for {}", numbers.size(),
                       is_line ? "two points" : "three points or more");
  }
  for (std::size_t i = 0; i < numbers.size(); i += 2)
    points.push_back({numbers[i], numbers[i + 1]});
  if (!is_line) return find_flaw(points);
  return points[0].x == points[1].x && points[0].y == points[1].y ? "its points are the same" : "";
}

std::vector<Boundary> parse_boundaries(std::string_view text, bool are_lines) {
  std::vector<Boundary> boundaries;
  for (const std::string_view entry : split(text, ";")) {
    const std::size_t sign = entry.rfind('=');
    Boundary added{sign == std::string_view::npos ? "" : valid_utf8(trim(entry.substr(0, sign)))};
    const std::string flaw = boundaries.size() == kMostBoundaries
                                 ? fmt::format("there may be only {}", kMostBoundaries)
                             : added.name.empty() ? "it has no name"
                             : std::ranges::count(boundaries, added.name, &Boundary::name) > 0
                                 ? "another has that name"
                                 : read_points(entry.substr(sign + 1), are_lines, added.points);
    if (!flaw.empty()) {
      throw Error(
          fmt::format("{} {}, \"{}\", is wrong: {}", are_lines ? "line" : "zone",
                      boundaries.size() + 1, added.name.empty() ? entry : added.name, flaw),
          fmt::format("Write {}, in fractions of the picture and with ; between several.",
                      are_lines ? "lines as gate=0.5,0,0.5,1"
                                : "zones as yard=0,0.5,1,0.5,1,1,0,1, with the corners in order"));
    }
    boundaries.push_back(std::move(added));
  }
  return boundaries;
}

}  // namespace

std::vector<Boundary> parse_lines(std::string_view text) {
  return parse_boundaries(text, true);
}

std::vector<Boundary> parse_zones(std::string_view text) {
  return parse_boundaries(text, false);
}

double distance_to_left(const Polygon& line, const Point& point) {
  return turn_of(line[0], line[1], point) /
         std::max(std::hypot(double{line[1].x} - line[0].x, double{line[1].y} - line[0].y), 1e-12);
}

bool passes_between(const Polygon& line, const Point& from, const Point& to) {
  return turn_of(from, to, line[0]) * turn_of(from, to, line[1]) <= 0;
}

double depth_in_zone(const Polygon& zone, const Point& point, const Box& picture) {
  bool is_inside = false;
  double distance = double{picture.width()} + picture.height();
  for (std::size_t i = 0; i < zone.size(); ++i) {
    const Point& a = zone[i];
    const Point& b = zone[(i + 1) % zone.size()];
    if ((a.y > point.y) != (b.y > point.y) && (turn_of(a, b, point) < 0) == (b.y > a.y))
      is_inside = !is_inside;
    const bool is_on_edge = (a.x == b.x && (a.x == picture.left || a.x == picture.right)) ||
                            (a.y == b.y && (a.y == picture.top || a.y == picture.bottom));
    if (!is_on_edge) distance = std::min(distance, distance_to_side(a, b, point));
  }
  return is_inside ? std::max(distance, 1e-9) : -distance;
}

}  // namespace npu
