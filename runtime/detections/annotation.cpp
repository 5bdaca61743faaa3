#include "runtime/detections/annotation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// The two cells on either side of a pixel's centre.
struct CellPair {
  std::size_t first;
  std::size_t second;
  float weight;

  CellPair(int pixel, float start, float extent, int cells) {
    const double place = (pixel + 0.5 - start) / extent * cells - 0.5;
    const double inside = place > 0 ? std::min(place, cells - 1.0) : 0;
    first = static_cast<std::size_t>(inside);
    second = std::min<std::size_t>(first + 1, cells - 1);
    weight = static_cast<float>(inside - static_cast<double>(first));
  }

  [[nodiscard]] float blend(float a, float b) const { return a + (b - a) * weight; }
};

void turn_mask(Mask& mask, const Orientation& orientation) {
  const Rectangle grid = orientation.turned(mask.width, mask.height);
  std::vector<float> logits = orientation.turned(*mask.logits, mask.width, mask.height);
  mask = {mask.area, grid.width, grid.height,
          std::make_shared<const std::vector<float>>(std::move(logits))};
}

/// From the pixels of one picture to those of another, which shows it turned and scaled.
struct PictureTurn {
  Orientation orientation;
  Rectangle from;
  Rectangle to;

  Box operator()(Box box) const {
    const Box whole = to_box(orientation(from, from.width, from.height));
    if (orientation.transposes) box = {box.top, box.left, box.bottom, box.right};
    if (orientation.mirrors_x)
      box = {whole.right - box.right, box.top, whole.right - box.left, box.bottom};
    if (orientation.mirrors_y)
      box = {box.left, whole.bottom - box.bottom, box.right, whole.bottom - box.top};
    return Mapping::between(whole, to_box(to))(box);
  }

  void apply(Annotation& annotation) const {
    annotation.detection.box = (*this)(annotation.detection.box);
    move_points(annotation.keypoints, *this);
    move_points(annotation.polygon, *this);
    if (annotation.mask) annotation.mask->area = (*this)(annotation.mask->area);
    if (annotation.mask && orientation != Orientation{}) turn_mask(*annotation.mask, orientation);
    clip(annotation, to.width, to.height);
  }
};

}  // namespace

UprightMapping::UprightMapping(const Display& display, const Rectangle& stored)
    : orientation_(display.orientation()),
      stored_{0, 0, stored.width, stored.height},
      upright_(display.upright(stored.width, stored.height)) {}

void UprightMapping::to_upright(Annotation& annotation) const {
  PictureTurn{orientation_, stored_, upright_}.apply(annotation);
}

void UprightMapping::to_stored(Annotation& annotation) const {
  PictureTurn{orientation_.inverse(), upright_, stored_}.apply(annotation);
}

Box UprightMapping::to_upright(const Box& box) const {
  return PictureTurn{orientation_, stored_, upright_}(box);
}

Box UprightMapping::to_stored(const Box& box) const {
  return PictureTurn{orientation_.inverse(), upright_, stored_}(box);
}

Mapping Mapping::between(const Box& from, const Box& to) {
  const double across = double{to.width()} / from.width();
  const double down = double{to.height()} / from.height();
  return {across, down, to.left - from.left * across, to.top - from.top * down};
}

Mapping Mapping::then(const Mapping& next) const {
  return {scale_x * next.scale_x, scale_y * next.scale_y, shift_x * next.scale_x + next.shift_x,
          shift_y * next.scale_y + next.shift_y};
}

void Mapping::apply(Annotation& annotation) const {
  annotation.detection.box = (*this)(annotation.detection.box);
  move_points(annotation.keypoints, *this);
  move_points(annotation.polygon, *this);
  if (annotation.mask) annotation.mask->area = (*this)(annotation.mask->area);
}

Box to_box(const Rectangle& rectangle) {
  return {static_cast<float>(rectangle.x), static_cast<float>(rectangle.y),
          static_cast<float>(rectangle.x + rectangle.width),
          static_cast<float>(rectangle.y + rectangle.height)};
}

bool clip(Annotation& annotation, int width, int height) {
  const Box picture = to_box({0, 0, width, height});
  annotation.detection.box = intersect(annotation.detection.box, picture);
  for (Keypoint& point : annotation.keypoints) {
    point.x = std::clamp(point.x, 0.0F, picture.right);
    point.y = std::clamp(point.y, 0.0F, picture.bottom);
  }
  return !annotation.detection.box.is_empty();
}

Bitmap rasterize(const Mask& mask, const Box& box) {
  const auto whole = [](float value) { return static_cast<int>(std::nearbyint(value)); };
  Bitmap bitmap{{whole(box.left), whole(box.top), whole(box.right) - whole(box.left),
                 whole(box.bottom) - whole(box.top)}};
  const Rectangle& area = bitmap.area;
  std::vector<CellPair> columns;
  columns.reserve(area.width);
  for (int x = area.x; x < area.x + area.width; ++x)
    columns.emplace_back(x, mask.area.left, mask.area.width(), mask.width);
  bitmap.marks.resize(columns.size() * area.height);
  std::uint8_t* next = bitmap.marks.data();
  std::vector<float> line(mask.width);
  const std::vector<float>& logits = *mask.logits;
  for (int y = area.y; y < area.y + area.height; ++y) {
    const CellPair rows(y, mask.area.top, mask.area.height(), mask.height);
    for (std::size_t i = 0; i < line.size(); ++i)
      line[i] =
          rows.blend(logits[rows.first * line.size() + i], logits[rows.second * line.size() + i]);
    for (const CellPair& pair : columns)
      *next++ = pair.blend(line[pair.first], line[pair.second]) > 0 ? 1 : 0;
  }
  return bitmap;
}

}  // namespace npu
