#include "runtime/devices/cuda/plan/picture_packer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <span>

#include "runtime/preprocess/resize.h"

namespace npu::cuda {

PicturePacker::Form PicturePacker::form_of(const Frame& frame) {
  Form form{frame.area, frame.count_components()};
  for (int i = 0; i < form.count; ++i) {
    const Component& own = frame.components[i];
    form.components[i] = {i, 0, own.pixel_stride, own.x_shift, own.y_shift};
    for (int plane = 0; plane < i; ++plane) {
      const Component& other = frame.components[plane];
      const std::ptrdiff_t distance =
          reinterpret_cast<std::intptr_t>(own.data) - reinterpret_cast<std::intptr_t>(other.data);
      if (form.components[plane].plane == plane && own.row_stride == other.row_stride &&
          own.y_shift == other.y_shift && std::abs(distance) < own.pixel_stride) {
        form.components[i].plane = plane;
        form.components[i].distance = distance;
      }
    }
  }
  return form;
}

void PicturePacker::add_plane(int plane, const Form& form, const Fit& fit) {
  const Rectangle& area = form.area;
  const auto column = [&](const Samples& samples, int x) {
    Tap tap =
        ResizeAxis{area.x, area.width, samples.x_shift, samples.pixel_stride, fit.placed.width}.tap(
            visible_.x - fit.placed.x + x);
    return Tap{tap.first + samples.distance, tap.second + samples.distance, tap.weight};
  };
  std::vector<int> members;
  std::ptrdiff_t first = std::numeric_limits<std::ptrdiff_t>::max();
  std::ptrdiff_t last = std::numeric_limits<std::ptrdiff_t>::min();
  for (int i = 0; i < form.count; ++i) {
    if (form.components[i].plane != plane) continue;
    members.push_back(i);
    first = std::min(first, column(form.components[i], 0).first);
    last = std::max(last, column(form.components[i], visible_.width - 1).second);
  }
  Plane& added = planes_.emplace_back(Plane{plane, first, last + 1 - first, {}});

  // Rows are asked for in rising order, except for a step back to the one before the last.
  const auto keep_row = [&](std::ptrdiff_t row) {
    if (added.rows.empty() || row > added.rows.back()) added.rows.push_back(row);
    const std::ptrdiff_t index = std::ranges::lower_bound(added.rows, row) - added.rows.begin();
    return static_cast<std::uint32_t>(size_ + index * added.length);
  };
  const ResizeAxis rows{area.y, area.height, form.components[plane].y_shift, 1, fit.placed.height};
  for (const int i : members) {
    auto tap = taps_.begin() + std::ptrdiff_t{i} * (visible_.width + visible_.height);
    for (int x = 0; x < visible_.width; ++x) {
      const auto [left, right, weight] = column(form.components[i], x);
      *tap++ = {static_cast<std::uint32_t>(left - first), static_cast<std::uint32_t>(right - first),
                weight};
    }
    for (int y = 0; y < visible_.height; ++y) {
      const auto [upper, lower, weight] = rows.tap(visible_.y - fit.placed.y + y);
      *tap++ = {keep_row(upper), keep_row(weight == 0 ? upper : lower), weight};
    }
  }
  size_ += added.rows.size() * added.length;
}

std::size_t PicturePacker::arrange(const Picture& picture, const Preprocessing& steps) {
  const Form form = form_of(picture.frame);
  if (form == form_) return size_;
  form_ = {};
  visible_ = visible_part(steps, picture.fit);
  taps_.resize(std::size_t{1} * form.count * (visible_.width + visible_.height));
  size_ = sizeof(PictureHeader) + std::span(taps_).size_bytes();
  planes_.clear();
  for (int i = 0; i < form.count; ++i) {
    if (form.components[i].plane == i) add_plane(i, form, picture.fit);
  }
  form_ = form;
  return size_;
}

void PicturePacker::write(const Picture& picture, Place target, int bits,
                          std::uint8_t* bytes) const {
  const Frame& frame = picture.frame;
  PictureHeader header{target, bits, visible_, frame.model, YuvWeights::of(frame.colorimetry)};
  for (std::size_t i = 0; i < header.values.size(); ++i)
    std::ranges::copy(picture.values[i], header.values[i].begin());
  const auto append = [&](const void* source, std::size_t size) {
    std::memcpy(bytes, source, size);
    bytes += size;
  };
  append(&header, sizeof header);
  append(taps_.data(), std::span(taps_).size_bytes());
  for (const Plane& plane : planes_) {
    const Component& component = frame.components[plane.component];
    for (const std::ptrdiff_t row : plane.rows)
      append(component.data + row * component.row_stride + plane.first, plane.length);
  }
}

}  // namespace npu::cuda
