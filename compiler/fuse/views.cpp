#include "compiler/fuse/views.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace npu {
namespace {

/// The longest table of positions for an axis. A longer one costs more than the copy that it saves.
constexpr std::int64_t kMaxTable = 1 << 17;

/// An axis that starts at 0, with a table only where it needs one. The start goes into `offset`.
Axis make_axis(const Shape& positions, std::int64_t& offset) {
  offset += positions[0];
  Axis axis{static_cast<int>(positions.size())};
  if (axis.size > 1) axis.stride = static_cast<int>(positions[1] - positions[0]);
  for (int i = 0; i < axis.size; ++i) {
    if (positions[i] - positions[0] == axis.at(i)) continue;
    axis.stride = 0;
    for (const std::int64_t position : positions) {
      axis.table.push_back(static_cast<std::int32_t>(position - positions[0]));
    }
    break;
  }
  return axis;
}

/// Neighbouring axes of two shapes that hold the same elements.
struct AxisGroup {
  std::size_t first_old, end_old, first_new, end_new;
};

std::vector<AxisGroup> match_axes(const Shape& before, const Shape& after) {
  std::vector<AxisGroup> groups;
  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    AxisGroup& group = groups.emplace_back(AxisGroup{i, i, j, j});
    std::int64_t old_count = i < before.size() ? before[i++] : 1;
    std::int64_t new_count = j < after.size() ? after[j++] : 1;
    while (old_count != new_count) {
      if (old_count < new_count) {
        old_count *= before[i++];
      } else {
        new_count *= after[j++];
      }
    }
    group.end_old = i;
    group.end_new = j;
  }
  return groups;
}

/// Walks some axes as one, in row-major order.
class MergedAxis {
 public:
  explicit MergedAxis(std::span<const Axis> axes) {
    std::ranges::copy_if(axes, std::back_inserter(axes_), [](const Axis& a) { return a.size > 1; });
  }

  [[nodiscard]] std::int64_t at(std::int64_t index) const {
    std::int64_t position = 0;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); index /= axis++->size) {
      position += axis->at(index % axis->size);
    }
    return position;
  }

  [[nodiscard]] bool is_even() const {
    const auto has_gap = [](const Axis& outer, const Axis& inner) {
      return outer.stride != std::int64_t{inner.stride} * inner.size;
    };
    return std::ranges::all_of(axes_, [](const Axis& axis) { return axis.table.empty(); }) &&
           std::ranges::adjacent_find(axes_, has_gap) == axes_.end();
  }

 private:
  std::vector<Axis> axes_;
};

/// New axes for the same elements, if each position is still a sum of one step for each axis.
std::optional<std::vector<Axis>> regroup(const MergedAxis& merged, const Shape& sizes) {
  const Shape strides = dense_strides(sizes);
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (merged.is_even()) {
      axes.push_back({static_cast<int>(sizes[i]),
                      sizes[i] == 1 ? 0 : static_cast<int>(merged.at(strides[i]))});
      continue;
    }
    if (sizes[i] > kMaxTable) return std::nullopt;
    Shape positions = index_range(0, sizes[i], strides[i]);
    for (std::int64_t& position : positions) position = merged.at(position);
    std::int64_t start = 0;
    axes.push_back(make_axis(positions, start));
  }
  if (merged.is_even()) return axes;
  const MergedAxis result(axes);
  for (std::int64_t i = 0, count = count_elements(sizes); i < count; ++i) {
    if (result.at(i) != merged.at(i)) return std::nullopt;
  }
  return axes;
}

Shape part_of(const Shape& shape, std::size_t first, std::size_t end) {
  return {shape.begin() + static_cast<std::ptrdiff_t>(first),
          shape.begin() + static_cast<std::ptrdiff_t>(end)};
}

/// A block of indices.
struct Region {
  Shape start;
  Shape size;
};

/// The region in the shape `after`, if its elements are consecutive and form a block there too.
std::optional<Region> move_region(const Region& region, const Shape& before, const Shape& after) {
  const Shape old_strides = dense_strides(before);
  std::int64_t first = 0;
  std::int64_t last = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    first += region.start[i] * old_strides[i];
    last += (region.start[i] + region.size[i] - 1) * old_strides[i];
  }
  const Shape strides = dense_strides(after);
  Region moved;
  for (std::size_t i = 0; i < after.size(); ++i) {
    moved.start.push_back(first / strides[i] % after[i]);
    moved.size.push_back(
        std::max<std::int64_t>(last / strides[i] % after[i] - moved.start[i] + 1, 0));
  }
  const std::int64_t count = last - first + 1;
  if (count != count_elements(region.size) || count != count_elements(moved.size))
    return std::nullopt;
  return moved;
}

}  // namespace

Order identity_order(std::size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order inverse(const Order& order) {
  Order result(order.size());
  for (int i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

Order channels_last(std::size_t rank) {
  Order order = identity_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order memory_order(const View& view) {
  Order order = identity_order(view.axes.size());
  std::ranges::stable_sort(order, std::greater{}, [&](int i) {
    const Axis& axis = view.axes[i];
    const std::int64_t extent = std::abs(axis.at(axis.size - 1));
    // An axis that is broadcast, or of size 1, is best walked outermost.
    return extent == 0 ? 1e18 : static_cast<double>(extent) / (axis.size - 1);
  });
  return order;
}

Shape permuted(const Shape& shape, const Order& order) {
  Shape result;
  for (const int axis : order) result.push_back(shape[axis]);
  return result;
}

View permuted(const View& view, const Order& order) {
  View result{view.tensor, view.offset, {}};
  for (const int axis : order) result.axes.push_back(view.axes[axis]);
  return result;
}

Concatenation permuted(const Concatenation& concatenation, const Order& order) {
  Concatenation result{permuted(concatenation.shape, order), {}};
  for (const auto& [start, view] : concatenation.pieces) {
    result.pieces.push_back({permuted(start, order), permuted(view, order)});
  }
  return result;
}

View selected(const View& view, int axis, const Shape& indices) {
  Shape positions;
  for (const std::int64_t index : indices) positions.push_back(view.axes[axis].at(index));
  View result = view;
  result.axes[axis] = make_axis(positions, result.offset);
  return result;
}

Concatenation selected(const Concatenation& concatenation, int axis, const Shape& indices) {
  Concatenation result{concatenation.shape, {}};
  result.shape[axis] = std::ssize(indices);
  for (const Concatenation::Piece& piece : concatenation.pieces) {
    const std::int64_t first = piece.start[axis];
    const auto is_inside = [&](std::int64_t index) {
      return index >= first && index < first + piece.view.axes[axis].size;
    };
    for (auto run = std::ranges::find_if(indices, is_inside); run != indices.end();) {
      const auto end = std::find_if_not(run, indices.end(), is_inside);
      Shape inside(run, end);
      for (std::int64_t& index : inside) index -= first;
      result.pieces.push_back({piece.start, selected(piece.view, axis, inside)});
      result.pieces.back().start[axis] = run - indices.begin();
      run = std::find_if(end, indices.end(), is_inside);
    }
  }
  return result;
}

std::optional<View> reshaped(const View& view, const Shape& shape) {
  View result{view.tensor, view.offset, {}};
  for (const AxisGroup& group : match_axes(view.shape(), shape)) {
    const MergedAxis merged(
        std::span(view.axes).subspan(group.first_old, group.end_old - group.first_old));
    const auto axes = regroup(merged, part_of(shape, group.first_new, group.end_new));
    if (!axes) return std::nullopt;
    result.axes.insert(result.axes.end(), axes->begin(), axes->end());
  }
  return result;
}

std::optional<Concatenation> reshaped(const Concatenation& concatenation, const Shape& shape) {
  Concatenation result{shape, {}};
  for (const Concatenation::Piece& piece : concatenation.pieces) {
    Region region;
    for (const AxisGroup& group : match_axes(concatenation.shape, shape)) {
      const auto old_part = [&](const Shape& all) {
        return part_of(all, group.first_old, group.end_old);
      };
      const std::optional<Region> moved = move_region(
          {old_part(piece.start), old_part(piece.view.shape())}, old_part(concatenation.shape),
          part_of(shape, group.first_new, group.end_new));
      if (!moved) return std::nullopt;
      region.start.insert(region.start.end(), moved->start.begin(), moved->start.end());
      region.size.insert(region.size.end(), moved->size.begin(), moved->size.end());
    }
    const std::optional<View> view = reshaped(piece.view, region.size);
    if (!view) return std::nullopt;
    result.pieces.push_back({region.start, *view});
  }
  return result;
}

Order order_for_reshaping(const Shape& before, const Shape& after, int innermost) {
  Order order = identity_order(before.size());
  for (const AxisGroup& group : match_axes(before, after)) {
    const auto first = static_cast<int>(group.first_old);
    const auto end = static_cast<int>(group.end_old);
    if (innermost >= first && innermost < end &&
        count_elements(part_of(before, group.first_old, group.end_old)) > before[innermost])
      std::rotate(order.begin() + first, order.begin() + end, order.end());
  }
  return order;
}

View broadcast(const View& view, const Shape& shape) {
  View result = view;
  result.axes.insert(result.axes.begin(), shape.size() - view.axes.size(), Axis{});
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (result.axes[i].size != shape[i]) result.axes[i] = {static_cast<int>(shape[i]), 0};
  }
  return result;
}

Concatenation whole(const View& view) {
  return {view.shape(), {{Shape(view.axes.size(), 0), view}}};
}

Concatenation concatenated(const std::vector<Concatenation>& parts, int axis) {
  Concatenation result{parts[0].shape, {}};
  result.shape[axis] = 0;
  for (const Concatenation& part : parts) {
    for (Concatenation::Piece piece : part.pieces) {
      piece.start[axis] += result.shape[axis];
      result.pieces.push_back(std::move(piece));
    }
    result.shape[axis] += part.shape[axis];
  }
  return result;
}

Shape index_range(std::int64_t first, std::int64_t count, std::int64_t step) {
  Shape indices(count);
  for (std::int64_t i = 0; i < count; ++i) indices[i] = first + i * step;
  return indices;
}

View laid_out(int tensor, const Shape& shape, const Order& order) {
  return permuted(dense_view(tensor, permuted(shape, order)), inverse(order));
}

}  // namespace npu
