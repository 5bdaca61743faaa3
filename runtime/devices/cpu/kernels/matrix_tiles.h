// A product of two tensors, in which the right one is packed as a wide convolution's weights are.
#pragma once

#include "runtime/devices/cpu/kernels/wide_tiles.h"

namespace npu::cpu {

struct MatrixPlan {
  const Layer* layer;
  Memory memory;
  WideStrides strides;
  int centre;  ///< Subtracted from the left values, after their zero point, to fit 16 bits.
  DoubleFactor factor;

  /// The bytes of a packed block of columns: each sum's correction for centring, then the values.
  [[nodiscard]] std::ptrdiff_t block_size() const {
    return kBlockChannels * (sizeof(std::int64_t) + 2 * sizeof(std::int16_t) * strides.window);
  }
};

inline void pack_columns(const MatrixPlan& plan, std::uint8_t* block, Scratch& scratch, int image,
                         int first) {
  const View& right = plan.layer->inputs[1];
  auto* bias = reinterpret_cast<std::int64_t*>(block);
  auto* weights = reinterpret_cast<std::int16_t*>(bias + kBlockChannels);
  std::int32_t* values = scratch.first.data();
  for (int lane = 0; lane < kBlockChannels; ++lane) {
    values[plan.strides.window - 1] = 0;
    const int column = std::min(first + lane, right.axes[1].size - 1);
    plan.memory.load(right, right.offset + right.axes[0].at(image) + right.axes[1].at(column),
                     values);
    std::int64_t sum = 0;
    for (std::ptrdiff_t k = 0; k < plan.strides.window; ++k) {
      sum += values[k];
      pack_wide_weight(values[k], k, lane, weights);
    }
    bias[lane] = sum * plan.centre;
  }
}

/// Computes up to kWidePixels rows of one image from `first`. `packed` is that image's right side.
template <MultiplyWide kMultiply>
void multiply_rows(const MatrixPlan& plan, const std::uint8_t* packed, Scratch& scratch, int image,
                   int first) {
  // A value's high byte may be twice a weight's.
  constexpr std::ptrdiff_t kRun = kWideRun / 2;
  const Layer& layer = *plan.layer;
  const View& left = layer.inputs[0];
  const int rows = std::min(kWidePixels, left.axes[1].size - first);
  const std::int64_t first_row = std::int64_t{image} * left.axes[1].size + first;
  const auto [window, channels] = plan.strides;
  std::int16_t* __restrict windows = scratch.shorts.data();
  std::int32_t* values = scratch.first.data();
  std::int64_t* sums = scratch.sums.data();
  for (int i = 0; i < rows; ++i) {
    plan.memory.load(left, left.row_offset(first_row + i), values);
    for (int k = 0, depth = left.channels(), centre = plan.centre; k < depth; ++k)
      windows[i * window + k] = static_cast<std::int16_t>(values[k] - centre);
  }
  for (std::ptrdiff_t column = 0; column < channels;
       column += kBlockChannels, packed += plan.block_size()) {
    const auto* bias = reinterpret_cast<const std::int64_t*>(packed);
    const auto* weights = reinterpret_cast<const std::int16_t*>(bias + kBlockChannels);
    for (int i = 0; i < kWidePixels; ++i)
      std::copy_n(bias, kBlockChannels, sums + i * channels + column);
    for (std::ptrdiff_t done = 0; done < window; done += 2 * kRun) {
      kMultiply(plan.strides, windows + done, weights + 2 * done * kBlockChannels,
                static_cast<int>(std::min((window - done) / 2, kRun)), sums + column);
    }
  }
  const int length = layer.inputs[1].axes[1].size;
  for (int i = 0; i < rows; ++i, sums += channels) {
    plan.memory.store(
        layer.output, (first_row + i) * length, length,
        [sums, factor = plan.factor](int k) { return scale_double(to_double(sums[k]), factor); });
  }
}

}  // namespace npu::cpu
