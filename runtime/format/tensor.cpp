#include "runtime/format/tensor.h"

#include <algorithm>

namespace npu {

Shape View::shape() const {
  Shape sizes;
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

std::int64_t View::rows() const {
  std::int64_t count = 1;
  for (std::size_t i = 0; i + 1 < axes.size(); ++i) count *= axes[i].size;
  return count;
}

std::int64_t View::row_offset(std::int64_t row) const {
  std::int64_t position = offset;
  for (std::size_t i = axes.size() - 1; i-- > 0;) {
    position += axes[i].at(row % axes[i].size);
    row /= axes[i].size;
  }
  return position;
}

View dense_view(int tensor, const Shape& shape) {
  View view{tensor, 0, {}};
  const Shape strides = dense_strides(shape);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    view.axes.push_back({static_cast<int>(shape[i]), static_cast<int>(strides[i])});
  }
  return view;
}

Interval span_of(const View& view) {
  Interval span{view.offset, view.offset + 1};
  for (const Axis& axis : view.axes) {
    const std::int64_t last = std::int64_t{axis.stride} * (axis.size - 1);
    span.first +=
        axis.table.empty() ? std::min<std::int64_t>(0, last) : std::ranges::min(axis.table);
    span.end += axis.table.empty() ? std::max<std::int64_t>(0, last) : std::ranges::max(axis.table);
  }
  return span;
}

std::int64_t row_in_piece(const Shape& whole, std::int64_t row, const Shape& start,
                          const View& piece) {
  std::int64_t result = 0;
  std::int64_t weight = 1;
  for (std::size_t i = whole.size() - 1; i-- > 0;) {
    const std::int64_t index = row % whole[i] - start[i];
    if (index < 0 || index >= piece.axes[i].size) return -1;
    result += index * weight;
    weight *= piece.axes[i].size;
    row /= whole[i];
  }
  return result;
}

}  // namespace npu
