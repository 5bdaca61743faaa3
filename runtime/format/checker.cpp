#include "runtime/format/checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/format/validate.h"

namespace npu {

void Checker::require(bool condition, const char* complaint) const {
  if (!condition) throw InvalidModel(fmt::format("{} {}", subject_, complaint));
}

const Tensor& Checker::tensor(int index) const {
  require(index >= 0 && index < std::ssize(model_.tensors), "names a tensor that is not there");
  return model_.tensors[index];
}

void Checker::mark_written(int index) {
  require(!written_[index], "overwrites a tensor");
  written_[index] = true;
}

bool Checker::all_written() const {
  return std::ranges::count(written_, false) == 0;
}

void Checker::check_shape(const Shape& shape) const {
  require(within(std::ssize(shape), 1, kMaxRank), "has no axes, or more than 8");
  require(std::ranges::min(shape) >= 1 && count_elements(shape) <= kMaxElements,
          "has no elements, or more than 2^28");
}

void Checker::check_bounds(const View& view) const {
  check_shape(view.shape());
  require(within(view.offset, -kMaxElements * kMaxRank, kMaxElements * kMaxRank),
          "reaches outside a tensor");
  for (const Axis& axis : view.axes) {
    require(axis.table.empty() || std::ssize(axis.table) == axis.size,
            "has a table of the wrong length");
  }
  const Interval span = span_of(view);
  require(span.first >= 0 && span.end <= count_elements(tensor(view.tensor).shape),
          "reaches outside a tensor");
}

void Checker::check_read(const View& view) const {
  check_bounds(view);
  require(written_[view.tensor], "reads a tensor before it is written");
}

void Checker::check_tiling(const Shape& shape, const std::vector<Shape>& starts,
                           const std::vector<View>& views) const {
  require(starts.size() == views.size() && views.size() <= kMaxPieces,
          "has more than 1024 pieces, or lacks a place for one");
  std::int64_t covered = 0;
  for (std::size_t i = 0; i < views.size(); ++i) {
    require(starts[i].size() == shape.size() && views[i].axes.size() == shape.size(),
            "has a piece with the wrong number of axes");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      require(within(starts[i][axis], 0, shape[axis] - views[i].axes[axis].size),
              "has a piece that sticks out");
    }
    for (std::size_t j = 0; j < i; ++j) {
      bool apart = false;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        apart = apart || starts[i][axis] >= starts[j][axis] + views[j].axes[axis].size ||
                starts[j][axis] >= starts[i][axis] + views[i].axes[axis].size;
      }
      require(apart, "has pieces that overlap");
    }
    covered += count_elements(views[i].shape());
  }
  require(covered == count_elements(shape), "has a gap between its pieces");
}

}  // namespace npu
