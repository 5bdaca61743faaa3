// Pooling and resampling of a whole row of the picture: first down its columns, then along it.
#pragma once

#include <cstring>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/exact_factor.h"

namespace npu::cpu {

/// The most elements that a vector reads or writes past the end of a scratch row.
inline constexpr int kFilterSlack = 16;

struct FilterPlan {
  Memory memory;
  const View* input;
  int output;
  int span;  ///< Elements from the first of an input's row to its last.
  Taps rows;
  Taps columns;  ///< Their indices count elements.
  bool takes_largest;
  /// For resampling: what 1 in the product of two weights stands for, and the layer's factor.
  std::int64_t unit = 1;
  Factor factor{};
  std::optional<double> exact{};  ///< unit × factor, where a double holds that exactly.
  int shift = 0;  ///< If not 0, unit × factor is this right shift, and rounding cannot overflow.
};

/// `add(sums, values, weight)` works on a vector of channels.
template <typename Vector, typename T, typename Add>
void filter_columns_by(int count, const Taps& taps, int channels, const T* line, T* results,
                       const Add& add) {
  constexpr int kLanes = sizeof(Vector) / sizeof(T);
  const std::int32_t* indices = taps.indices.data();
  const std::int32_t* weights = taps.weights.data();
  for (const std::int32_t* end = indices + taps.indices.size(); indices != end;
       indices += count, weights += count, results += channels) {
    for (int channel = 0; channel < channels; channel += kLanes) {
      Vector sums{};
      for (int tap = 0; tap < count; ++tap) {
        Vector values;
        std::memcpy(&values, line + indices[tap] + channel, sizeof values);
        add(sums, values, weights[tap]);
      }
      std::memcpy(results + channel, &sums, sizeof sums);
    }
  }
}

/// Most filters have two taps, and are much faster with that count as a constant.
template <typename Vector, typename... Arguments>
void filter_columns(const Taps& taps, const Arguments&... arguments) {
  taps.count == 2 ? filter_columns_by<Vector>(2, taps, arguments...)
                  : filter_columns_by<Vector>(taps.count, taps, arguments...);
}

template <typename T>
void filter_row_of(const FilterPlan& plan, const T* image, Scratch& scratch, std::int64_t row,
                   int y) {
  const View& input = *plan.input;
  const int span = plan.span;
  const int channels = input.channels();
  const int length = static_cast<int>(plan.columns.indices.size()) / plan.columns.count * channels;
  const std::int32_t* indices = &plan.rows.indices[std::size_t{1} * y * plan.rows.count];
  const std::int32_t* weights = &plan.rows.weights[std::size_t{1} * y * plan.rows.count];
  if (plan.takes_largest) {
    using Vector [[gnu::vector_size(16)]] = T;
    T* __restrict line = reinterpret_cast<T*>(scratch.shorts.data());
    T* results = line + span + kFilterSlack;
    std::copy_n(image + input.axes[1].at(indices[0]), span, line);
    for (int tap = 1; tap < plan.rows.count; ++tap) {
      const T* values = image + input.axes[1].at(indices[tap]);
      for (int i = 0; i < span; ++i) line[i] = std::max(line[i], values[i]);
    }
    filter_columns<Vector>(plan.columns, channels, line, results,
                           [](Vector& sums, const Vector& values, int /*weight*/) {
                             sums = sums > values ? sums : values;
                           });
    std::copy_n(results, length,
                reinterpret_cast<T*>(plan.memory.addresses[plan.output]) + row * length);
    return;
  }
  using Vector [[gnu::vector_size(32)]] = std::int32_t;
  std::int32_t* __restrict line = scratch.first.data();
  std::int32_t* results = scratch.second.data();
  const int zero_point = plan.memory.tensors[input.tensor].zero_point;
  // What lies past the end goes into lanes that are dropped, and must not overflow there.
  std::fill_n(line + span, kFilterSlack, 0);
  for (int tap = 0; tap < plan.rows.count; ++tap) {
    const T* values = image + input.axes[1].at(indices[tap]);
    const int weight = weights[tap];
    if (tap == 0) {
      for (int i = 0; i < span; ++i) line[i] = (values[i] - zero_point) * weight;
    } else {
      for (int i = 0; i < span; ++i) line[i] += (values[i] - zero_point) * weight;
    }
  }
  filter_columns<Vector>(
      plan.columns, channels, line, results,
      [](Vector& sums, const Vector& values, int weight) { sums += values * weight; });
  if (plan.shift > 0) {
    plan.memory.store(plan.output, row * length, length, [results, shift = plan.shift](int i) {
      return (results[i] + (1 << (shift - 1))) >> shift;
    });
  } else if (plan.exact) {
    plan.memory.store(plan.output, row * length, length, [results, factor = *plan.exact](int i) {
      return round_exact(results[i] * factor);
    });
  } else {
    plan.memory.store(plan.output, row * length, length,
                      [results, unit = plan.unit, factor = plan.factor](int i) {
                        return scale(results[i] * unit, factor);
                      });
  }
}

/// `row` counts through the output's images.
inline void filter_row(const FilterPlan& plan, Scratch& scratch, std::int64_t row) {
  const View& input = *plan.input;
  const std::int64_t height = plan.memory.tensors[plan.output].shape[1];
  const std::int64_t start = input.offset + input.axes[0].at(row / height);
  const std::uint8_t* bytes = plan.memory.addresses[input.tensor];
  const auto y = static_cast<int>(row % height);
  if (plan.memory.tensors[input.tensor].bits == 8) {
    filter_row_of(plan, bytes + start, scratch, row, y);
  } else {
    filter_row_of(plan, reinterpret_cast<const std::uint16_t*>(bytes) + start, scratch, row, y);
  }
}

}  // namespace npu::cpu
