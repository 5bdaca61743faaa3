#include "runtime/preprocess/orientation.h"

#include <span>
#include <utility>

#include "runtime/support/rounding.h"

namespace npu {
namespace {

/// A pixel aspect far beyond any lens or codec, so that a damaged header gives no huge picture.
constexpr double kMostStretch = 16;

std::span<Component> components_of(Frame& frame) {
  return std::span(frame.components).first(frame.count_components());
}

void transpose_frame(Frame& frame) {
  for (Component& each : components_of(frame)) {
    each = {each.data,         static_cast<int>(each.row_stride),
            each.pixel_stride, each.y_shift,
            each.x_shift,      each.spare_bits};
  }
  frame.area = {frame.area.y, frame.area.x, frame.area.height, frame.area.width};
  std::swap(frame.stretch_x, frame.stretch_y);
}

/// Rows are counted back from a whole chroma sample, so that each pixel keeps its colour.
void mirror_rows(Frame& frame) {
  const int bottom = frame.area.y + frame.area.height;
  const int end = round_up(bottom, 1 << frame.components[1].y_shift);
  for (Component& each : components_of(frame)) {
    each.data += ((end >> each.y_shift) - 1) * each.row_stride;
    each.row_stride = -each.row_stride;
  }
  frame.area.y = end - bottom;
}

}  // namespace

Orientation Orientation::then(const Orientation& next) const {
  return {transposes != next.transposes,
          (next.transposes ? mirrors_y : mirrors_x) != next.mirrors_x,
          (next.transposes ? mirrors_x : mirrors_y) != next.mirrors_y};
}

Orientation Orientation::inverse() const {
  return transposes ? Orientation{true, mirrors_y, mirrors_x} : *this;
}

Rectangle Orientation::operator()(Rectangle part, int width, int height) const {
  if (transposes) {
    part = {part.y, part.x, part.height, part.width};
    std::swap(width, height);
  }
  if (mirrors_x) part.x = width - part.x - part.width;
  if (mirrors_y) part.y = height - part.y - part.height;
  return part;
}

Display::Display(const Orientation& orientation, double pixel_aspect)
    : orientation_(orientation),
      stretch_x_(pixel_aspect > 1 ? std::min(pixel_aspect, kMostStretch) : 1),
      stretch_y_(pixel_aspect > 0 ? std::clamp(1 / pixel_aspect, 1.0, kMostStretch) : 1) {}

Rectangle Display::upright(int width, int height) const {
  return orientation_.turned(stretched_side(width, stretch_x_), stretched_side(height, stretch_y_));
}

Frame Display::upright(Frame stored) const {
  stored.stretch_x = stretch_x_;
  stored.stretch_y = stretch_y_;
  transpose_frame(stored);
  if (orientation_.transposes ? orientation_.mirrors_y : orientation_.mirrors_x)
    mirror_rows(stored);
  transpose_frame(stored);
  if (orientation_.transposes ? orientation_.mirrors_x : orientation_.mirrors_y)
    mirror_rows(stored);
  if (orientation_.transposes) transpose_frame(stored);
  return stored;
}

}  // namespace npu
