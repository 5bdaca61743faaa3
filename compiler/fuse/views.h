// Layout operations as changes of addressing.
#pragma once

#include <optional>
#include <vector>

#include "runtime/format/tensor.h"

namespace npu {

/// Axis i of the result is axis `order[i]` of the source.
using Order = std::vector<int>;

Order identity_order(std::size_t rank);
Order inverse(const Order& order);
/// The order that moves axis 1 to the end.
Order channels_last(std::size_t rank);
/// The axes from the widest stride to the narrowest.
Order memory_order(const View& view);

Shape permuted(const Shape& shape, const Order& order);
View permuted(const View& view, const Order& order);
Concatenation permuted(const Concatenation& concatenation, const Order& order);

/// Picks indices along an axis, in any order and any number of times.
View selected(const View& view, int axis, const Shape& indices);
Concatenation selected(const Concatenation& concatenation, int axis, const Shape& indices);

/// These return nothing where the reshaping needs a copy.
std::optional<View> reshaped(const View& view, const Shape& shape);
std::optional<Concatenation> reshaped(const Concatenation& concatenation, const Shape& shape);

/// An order of the axes in memory with which the reshaping is a view. It is row-major, but where
/// the `innermost` axis is merged with others, those come last.
Order order_for_reshaping(const Shape& before, const Shape& after, int innermost);

/// Broadcasts by NumPy's rules.
View broadcast(const View& view, const Shape& shape);

Concatenation whole(const View& view);
Concatenation concatenated(const std::vector<Concatenation>& parts, int axis);

/// `count` indices from `first`, `step` apart.
Shape index_range(std::int64_t first, std::int64_t count, std::int64_t step = 1);

/// The view of a value whose axes lie in a tensor's memory in `order`.
View laid_out(int tensor, const Shape& shape, const Order& order);

/// Calls `visit(index, position)` for each element of the view, in row-major order.
template <typename Visit>
void for_each_element(const View& view, const Visit& visit) {
  std::int64_t index = 0;
  for (std::int64_t row = 0, rows = view.rows(); row < rows; ++row) {
    const std::int64_t start = view.row_offset(row);
    for (int i = 0; i < view.channels(); ++i) visit(index++, start + view.axes.back().at(i));
  }
}

/// A row-major array with its axes put in another order.
template <typename T>
std::vector<T> reordered(const std::vector<T>& values, const Shape& shape, const Order& order) {
  std::vector<T> result(values.size());
  for_each_element(
      permuted(dense_view(0, shape), order),
      [&](std::int64_t index, std::int64_t position) { result[index] = values[position]; });
  return result;
}

}  // namespace npu
