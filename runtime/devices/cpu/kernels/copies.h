// The pieces of a rearrangement, copied a run at a time.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/split_factor.h"

namespace npu::cpu {

/// Two views of one shape, with at least two axes. The target's have no tables.
struct CopyPlan {
  View source;
  View target;
  std::int64_t first_line;  ///< Where the piece starts along the output's first long axis.
  Factor factor;            ///< Its shift suits scale_split().
  bool copies_bytes;    ///< Whether the runs are contiguous on both sides, and keep their values.
  int joined_runs = 1;  ///< So many may be stored as one, since the target has them at even steps.
};

/// Writes one element of each pair, as a shuffle of channels does, and keeps the other. Vectors
/// cannot store with gaps, so the pairs are read and written whole.
template <typename T>
void store_into_pairs(const std::int32_t* __restrict values, int count, bool is_second,
                      T* __restrict pairs) {
  using Pair = std::conditional_t<sizeof(T) == 1, std::uint16_t, std::uint32_t>;
  const int shift = is_second ? 8 * sizeof(T) : 0;
  const auto kept = static_cast<Pair>(~(Pair{std::numeric_limits<T>::max()} << shift));
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    Pair pair = 0;
    std::memcpy(&pair, pairs + 2 * i, sizeof pair);
    pair = static_cast<Pair>((pair & kept) | (static_cast<std::uint32_t>(values[i]) << shift));
    std::memcpy(pairs + 2 * i, &pair, sizeof pair);
  }
}

/// Writes the values of one or more runs.
inline void store_runs(const CopyPlan& plan, const Memory& memory, std::int32_t* values, int count,
                       std::int64_t to) {
  const Tensor& output = memory.tensors[plan.target.tensor];
  const auto rescaled = [values, factor = plan.factor](int i) {
    return scale_split(values[i], factor.mantissa, 0, 0, factor.shift);
  };
  if (plan.target.axes.back().is_contiguous()) {
    memory.store(plan.target.tensor, to, count, rescaled);
    return;
  }
  for (int i = 0, zero_point = output.zero_point, largest = output.largest(); i < count; ++i)
    values[i] = std::min(std::max(rescaled(i) + zero_point, 0), largest);
  memory.with_elements(
      plan.target.tensor,
      [&, stride = std::int64_t{plan.target.axes.back().stride}]<typename T>(T* elements) {
        if constexpr (sizeof(T) <= 2) {
          if (stride == 2)
            return store_into_pairs(values, count, to % 2 != 0, elements + (to - to % 2));
        }
        for (std::int64_t i = 0; i < count; ++i)
          elements[to + i * stride] = static_cast<T>(values[i]);
      });
}

/// Copies the part of a piece that lies at some indices of its first axis.
inline void copy_lines(const CopyPlan& plan, const Memory& memory, Scratch& scratch,
                       Interval lines) {
  const std::size_t inner = plan.source.axes.size() - 2;
  const Axis& from = plan.source.axes[inner];
  const Axis& to = plan.target.axes[inner];
  const std::int64_t rows_per_line = plan.source.rows() / plan.source.axes[0].size;
  const std::int64_t length = plan.source.channels();
  const std::int64_t size = memory.tensors[plan.target.tensor].bits / 8;
  std::int32_t* values = scratch.first.data();
  // Finding a row takes divisions, so that is done once for each turn of the innermost loop.
  for (std::int64_t row = lines.first * rows_per_line, end = lines.end * rows_per_line;
       row < end;) {
    std::int64_t index = row % from.size;
    const std::int64_t source = plan.source.row_offset(row) - from.at(index);
    const std::int64_t target = plan.target.row_offset(row) - to.at(index);
    while (index < from.size && row < end) {
      const std::int64_t runs =
          std::min({std::int64_t{plan.joined_runs}, from.size - index, end - row});
      if (plan.copies_bytes) {
        std::memcpy(memory.addresses[plan.target.tensor] + (target + to.at(index)) * size,
                    memory.addresses[plan.source.tensor] + (source + from.at(index)) * size,
                    length * size);
      } else {
        for (std::int64_t i = 0; i < runs; ++i)
          memory.load(plan.source, source + from.at(index + i), values + i * length);
        store_runs(plan, memory, values, static_cast<int>(runs * length), target + to.at(index));
      }
      index += runs;
      row += runs;
    }
  }
}

}  // namespace npu::cpu
