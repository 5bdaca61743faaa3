// A product of two 8-bit tensors with long rows, as dot products that are summed in 32 bits.
#pragma once

#include <array>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/kernels/double_factor.h"
#include "runtime/support/rounding.h"

namespace npu::cpu {

/// So many rows of each side are multiplied at a time.
inline constexpr int kDotRows = 4;
/// Rows are filled up with zeros to a multiple of this.
inline constexpr int kDotLanes = 32;

/// Writes kDotRows rows of an image, less their zero point, `stride` apart. The last row repeats.
inline void widen_rows(const Memory& memory, const View& view, int image, int first,
                       std::ptrdiff_t stride, std::int16_t* rows) {
  for (int i = 0; i < kDotRows; ++i, rows += stride) {
    const int row = std::min(first + i, view.axes[1].size - 1);
    memory.load(view, view.offset + view.axes[0].at(image) + view.axes[1].at(row), rows);
    std::fill(rows + view.channels(), rows + stride, 0);
  }
}

/// Computes up to kDotRows rows of one image from `first`. `right` has that image's widened rows.
inline void multiply_byte_rows(const Layer& layer, const Memory& memory, const std::int16_t* right,
                               Scratch& scratch, int image, int first) {
  const std::ptrdiff_t depth = round_up(layer.inputs[0].channels(), kDotLanes);
  const int columns = layer.inputs[1].axes[1].size;
  const std::ptrdiff_t stride = round_up(columns, kDotRows);
  std::int16_t* left = scratch.shorts.data();
  std::int32_t* sums = scratch.first.data();
  widen_rows(memory, layer.inputs[0], image, first, depth, left);
  for (std::ptrdiff_t column = 0; column < columns; column += kDotRows, right += kDotRows * depth) {
    std::array<std::int32_t, std::size_t{kDotRows} * kDotRows> tile{};
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
#pragma GCC unroll 16
      for (int t = 0; t < kDotRows * kDotRows; ++t)
        tile[t] += left[t / kDotRows * depth + k] * right[t % kDotRows * depth + k];
    }
#pragma GCC unroll 16
    for (int t = 0; t < kDotRows * kDotRows; ++t)
      sums[t / kDotRows * stride + column + t % kDotRows] = tile[t];
  }
  const int rows = layer.inputs[0].axes[1].size;
  const auto factor = DoubleFactor::from(std::get_if<MatMul>(&layer.operation)->factor);
  for (int row = first; row < std::min(first + kDotRows, rows); ++row, sums += stride) {
    memory.store(layer.output, (std::int64_t{image} * rows + row) * columns, columns,
                 [sums, factor](int k) { return scale_double(sums[k], factor); });
  }
}

}  // namespace npu::cpu
