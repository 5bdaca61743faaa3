// The reference kernels of layers in which each output depends on a whole axis.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/arithmetic/row.h"
#include "runtime/arithmetic/window_layers.h"

namespace npu {

/// Short rows that follow each other are combined many at a time. It starts at the second row, and
/// returns how many it has taken.
template <typename Combine>
int reduce_in_lanes(const Row& row, std::int64_t start, const Combine& combine) {
  constexpr int kMostLanes = 512;
  constexpr int kMostRounds = 1 << 15;  // So many values can be summed in 32 bits.
  const View& input = row.inputs[0];
  const int count = input.channels();
  const Axis& steps = input.axes[1];
  const int together = kMostLanes / count;
  if (together == 0 || !input.axes[2].is_contiguous() || !steps.table.empty() ||
      steps.stride != count)
    return 0;
  const int rounds = std::min((steps.size - 1) / together, kMostRounds);
  if (rounds == 0) return 0;
  const int size = together * count;
  const int zero_point = row.memory.tensors[input.tensor].zero_point;
  std::array<std::int32_t, kMostLanes> lanes{};
  row.memory.with_elements(input.tensor, [&](const auto* elements) {
    elements += start + count;
    for (int i = 0; i < size; ++i) lanes[i] = elements[i] - zero_point;
    for (int round = 1; round < rounds; ++round) {
      elements += size;
      for (int i = 0; i < size; ++i) lanes[i] = combine(lanes[i], elements[i] - zero_point);
    }
  });
  std::int64_t* results = row.scratch.sums.data();
  for (int first = 0; first < size; first += count) {
    for (int i = 0; i < count; ++i) results[i] = combine(results[i], lanes[first + i]);
  }
  return rounds * together;
}

template <typename Combine>
void reduce(const Row& row, const Combine& combine) {
  const View& input = row.inputs[0];
  const std::int64_t start = input.offset + input.axes[0].at(row.index);
  const int count = input.channels();
  std::int32_t* values = row.scratch.first.data();
  std::int64_t* results = row.scratch.sums.data();
  if (input.axes.size() == 2) {
    row.memory.load(input, start, values);
    std::int64_t result = values[0];
    for (int i = 1; i < count; ++i) result = combine(result, values[i]);
    results[0] = result;
    return;
  }
  row.memory.load(input, start + input.axes[1].at(0), results);
  for (int step = 1 + reduce_in_lanes(row, start, combine); step < input.axes[1].size; ++step) {
    row.memory.load(input, start + input.axes[1].at(step), values);
    for (int i = 0; i < count; ++i) results[i] = combine(results[i], values[i]);
  }
}

inline void compute(const Reduce& layer, const Row& row) {
  switch (layer.kind) {
    case Reduce::Kind::kSum:
      reduce(row, []<typename T>(T a, std::type_identity_t<T> b) { return a + b; });
      break;
    case Reduce::Kind::kMax:
      reduce(row, []<typename T>(T a, std::type_identity_t<T> b) { return std::max(a, b); });
      break;
    case Reduce::Kind::kMin:
      reduce(row, []<typename T>(T a, std::type_identity_t<T> b) { return std::min(a, b); });
      break;
  }
  row.store([results = row.scratch.sums.data(), factor = layer.factor](int i) {
    return scale(results[i], factor);
  });
}

/// `Sum` must hold any sum of products of the inputs.
template <typename Sum, typename Value>
void multiply_row(const MatMul& layer, const Row& row, Value* left) {
  const View& right = row.inputs[1];
  const int depth = right.channels();
  row.memory.load(row.inputs[0], row.inputs[0].row_offset(row.index), left);
  const std::int64_t start = right.offset + right.axes[0].at(row.index / row.shape[1]);
  std::int64_t* sums = row.scratch.sums.data();
  if (right.axes[2].is_contiguous() && row.memory.tensors[right.tensor].bits == 8) {
    std::int64_t left_sum = 0;
    for (int i = 0; i < depth; ++i) left_sum += left[i];
    const std::int64_t excess = left_sum * row.memory.tensors[right.tensor].zero_point;
    const std::uint8_t* bytes = row.memory.addresses[right.tensor];
    for (int column = 0; column < row.length(); ++column) {
      sums[column] = dot<Sum>(left, bytes + (start + right.axes[1].at(column)), depth) - excess;
    }
  } else {
    std::int32_t* values = row.scratch.second.data();
    for (int column = 0; column < row.length(); ++column) {
      row.memory.load(right, start + right.axes[1].at(column), values);
      sums[column] = dot<Sum>(left, values, depth);
    }
  }
  row.store([sums, factor = layer.factor](int i) { return scale(sums[i], factor); });
}

inline void compute(const MatMul& layer, const Row& row) {
  const auto is_narrow = [&](const View& view) {
    return row.memory.tensors[view.tensor].bits == 8;
  };
  if (std::ranges::all_of(row.inputs, is_narrow) && row.inputs[0].channels() <= 1 << 15) {
    multiply_row<std::int32_t>(layer, row, row.scratch.shorts.data());
  } else {
    multiply_row<std::int64_t>(layer, row, row.scratch.first.data());
  }
}

/// Turns the values into their exponentials, and returns the sum. It looks up one value at a time,
/// which compilers make several times slower when they have wide vectors at hand.
[[gnu::noinline]] inline std::int64_t exponentiate(const Softmax& layer, std::int32_t largest,
                                                   std::span<std::int32_t> values, bool are_bytes) {
  const std::int32_t* coarse = layer.coarse.data();
  const std::int32_t* fine = layer.fine.data();
  std::int64_t sum = 0;
  for (std::int32_t& value : values) {
    const int distance = largest - value;
    value = are_bytes ? fine[distance] : join_powers(coarse[distance >> 8], fine[distance & 255]);
    sum += value;
  }
  return sum;
}

inline void compute(const Softmax& layer, const Row& row) {
  const int count = row.length();
  std::int32_t* powers = row.scratch.first.data();
  row.load(0, powers);
  std::int32_t largest = std::numeric_limits<std::int32_t>::min();
  // With std::max, which returns a reference, GCC does not vectorize this.
  for (int i = 0; i < count; ++i) largest = powers[i] > largest ? powers[i] : largest;
  const std::int64_t sum = exponentiate(layer, largest, std::span(powers, count),
                                        row.memory.tensors[row.inputs[0].tensor].bits == 8);
  if (const SoftmaxScaler scaler(layer.factor, sum); scaler.is_unsigned()) {
    row.store([=](int i) { return scaler.scale_unsigned(powers[i]); });
  } else {
    row.store([=](int i) { return scaler(powers[i]); });
  }
}

inline void compute(const Normalization& layer, const Row& row) {
  const int count = row.length();
  std::int32_t* values = row.scratch.first.data();
  row.load(0, values);
  std::int64_t sum = 0;
  for (int i = 0; i < count; ++i) sum += values[i];
  const auto whole = static_cast<std::int32_t>(sum / count);
  std::int64_t squares = 0;
  for (int i = 0; i < count; ++i) squares += std::int64_t{values[i] - whole} * (values[i] - whole);
  const Normalizer normalize(sum, squares, count, layer.epsilon, layer.shift);
  if (layer.by_row) {
    const std::size_t k = row.index % layer.gain.size();
    row.store([=, gain = layer.gain[k], offset = layer.offset[k]](int i) {
      return normalize(values[i], gain, offset);
    });
  } else {
    row.store([=, gain = layer.gain.data(), offset = layer.offset.data()](int i) {
      return normalize(values[i], gain[i], offset[i]);
    });
  }
}

}  // namespace npu
