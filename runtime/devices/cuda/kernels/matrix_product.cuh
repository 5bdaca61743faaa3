// MatMul on the tensor cores. Without its zero point a value is two or three signed bytes, and each
// of one side meets each of the other.
#pragma once

#include "runtime/devices/cuda/kernels/tensor_cores.cuh"
#include "runtime/devices/cuda/kernels/tiles.h"

namespace npu::cuda {

/// A word for each digit of a quad, lowest first.
template <int Digits>
NPU_DEVICE std::array<std::uint32_t, Digits> load_digits(const Elements<>& side, Index position,
                                                         Index depth) {
  Quad values = side.quad(position, depth);
  std::array<std::uint32_t, Digits> words{};
#pragma unroll
  for (int k = 0; k < Digits * kQuad; ++k)
    words[k / kQuad] |= (take_digit(values[k % kQuad]) & 255U) << (k % kQuad * 8);
  return words;
}

template <int Digits>
NPU_DEVICE void multiply_matrices(const Bases& bases, const ProductArguments& arguments) {
  const Lane lane;
  Index batch = blockIdx.x * kBlockWarps + lane.warp;
  if (batch >= arguments.tiles) return;
  const Index first_column = kProductSide * arguments.tiles_right.split(batch);
  const Index first_row = kProductSide * arguments.tiles_down.split(batch) + lane.group;
  const Elements left(bases, arguments.left);
  const Elements right(bases, arguments.right);
  const auto position = [&](const Elements<>& side, Index index) {
    return side.pixel(0, batch, std::min(index, side.size(2) - 1));
  };
  const std::array<Index, 2> rows = {position(left, first_row), position(left, first_row + 8)};
  const auto group = static_cast<int>(lane.group);
  const std::array<Index, 2> columns = {position(right, first_column + panel_channel(0, group)),
                                        position(right, first_column + panel_channel(1, group))};

  std::array<std::array<std::int64_t, kQuad>, 2> sums{};
#pragma unroll 1
  for (Index start = 0; start < left.channels(); start += 32) {
    const Index depth = start + kQuad * lane.member;
    const auto a = make_quad(
        [&](int i) { return load_digits<Digits>(left, rows[i % 2], depth + i / 2 * 16); });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const std::array<std::array<std::uint32_t, Digits>, 2> b = {
          load_digits<Digits>(right, columns[half], depth),
          load_digits<Digits>(right, columns[half], depth + 16)};
      std::array<SumFragment, 2 * Digits - 1> planes{};
#pragma unroll
      for (int k = 0; k < Digits * Digits; ++k) {
        const int i = k / Digits;
        const int j = k % Digits;
        multiply<true>({a[0][i], a[1][i], a[2][i], a[3][i]}, {b[0][j], b[1][j]}, planes[i + j]);
      }
#pragma unroll
      for (int k = 0; k < 4 * (2 * Digits - 1); ++k)
        sums[k % 4 / 2][2 * half + k % 2] += std::int64_t{planes[k / 4][k % 4]} << (k / 4 * 8);
    }
  }

  const Elements output(bases, arguments.output);
  const Index column = first_column + kQuad * lane.member;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const Index row = first_row + 8 * i;
    if (row >= left.size(2) || column >= output.channels()) continue;
    output.store((batch * left.size(2) + row) * output.channels(), column,
                 make_quad([&](int k) { return scale(sums[i][k], arguments.factor); }));
  }
}

NPU_KERNEL narrow_product(Bases bases, ProductArguments arguments) {
  multiply_matrices<2>(bases, arguments);
}

NPU_KERNEL wide_product(Bases bases, ProductArguments arguments) {
  multiply_matrices<3>(bases, arguments);
}

}  // namespace npu::cuda
