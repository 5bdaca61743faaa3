// Turns a label's outlines and run lengths into masks.
#include <algorithm>
#include <cmath>

#include "compiler/evaluate/annotations.h"

namespace npu {
namespace {

/// Marks the pixels whose centres lie inside.
void fill(const Polygon& outline, Bitmap& mask) {
  const Rectangle& area = mask.area;
  const auto column = [&](double x) {
    return static_cast<int>(std::clamp<double>(std::ceil(x - 0.5) - area.x, 0, area.width));
  };
  std::vector<double> crossings;
  for (std::int64_t row = 0; row < area.height; ++row) {
    const double y = static_cast<double>(area.y + row) + 0.5;
    crossings.clear();
    for (std::size_t i = 0; i < outline.size(); ++i) {
      const Point& a = outline[i];
      const Point& b = outline[(i + 1) % outline.size()];
      if ((a.y <= y) != (b.y <= y))
        crossings.push_back(a.x + (double{b.x} - a.x) * (y - a.y) / (double{b.y} - a.y));
    }
    std::ranges::sort(crossings);
    const auto start = mask.marks.begin() + row * area.width;
    for (std::size_t i = 1; i < crossings.size(); i += 2)
      std::fill(start + column(crossings[i - 1]), start + column(crossings[i]), 1);
  }
}

/// Runs go down each column in turn, and start with the pixels that are not marked.
void fill(const std::vector<std::int64_t>& runs, Bitmap& mask) {
  const std::int64_t height = mask.area.height;
  std::int64_t next = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::int64_t end =
        next + std::clamp<std::int64_t>(runs[i], 0, std::ssize(mask.marks) - next);
    for (; next < end; ++next) mask.marks[next % height * mask.area.width + next / height] = i % 2;
  }
}

}  // namespace

std::vector<std::int64_t> unpack_runs(std::string_view letters) {
  // A letter has five bits of a signed number, the lowest first, and a sixth that says that more
  // follow. From the fourth on, a number is the difference from the run before the last.
  std::vector<std::int64_t> runs;
  std::int64_t number = 0;
  int shift = 0;
  for (const char letter : letters) {
    const int bits = letter - '0';
    number += std::int64_t{bits & 0x1F} << shift;
    shift = std::min(shift + 5, 35);
    if ((bits & 0x20) != 0) continue;
    if ((bits & 0x10) != 0) number -= std::int64_t{1} << shift;
    runs.push_back(std::clamp<std::int64_t>(number + (runs.size() > 2 ? runs[runs.size() - 2] : 0),
                                            0, 1 << 30));
    number = shift = 0;
  }
  return runs;
}

bool TrueObject::has(Compared part) const {
  if (part == Compared::kKeypoints) return !keypoints.empty();
  if (part == Compared::kPolygons) return outlines.size() == 1 && outlines[0].size() == 4;
  return part == Compared::kBoxes || !outlines.empty() || !runs.empty();
}

Instance TrueObject::to_instance(int width, int height, bool are_fractions, bool wants_mask) const {
  const Mapping mapping = are_fractions ? Mapping{1.0 * width, 1.0 * height} : Mapping();
  const auto scaled = [&](auto points) {
    for (auto& point : points) {
      point.x = mapping.x(point.x);
      point.y = mapping.y(point.y);
    }
    return points;
  };
  Instance instance{{class_id, 1, mapping(box)}, is_crowd, {}, scaled(keypoints), area};
  if (has(Compared::kPolygons)) instance.polygon = scaled(outlines[0]);
  if (!wants_mask) return instance;
  instance.mask = {{0, 0, width, height},
                   std::vector<std::uint8_t>(std::size_t{1} * width * height)};
  fill(runs, instance.mask);
  for (const Polygon& outline : outlines) fill(scaled(outline), instance.mask);
  return instance;
}

}  // namespace npu
