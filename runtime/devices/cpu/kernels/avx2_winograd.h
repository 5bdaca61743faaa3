// The transforms and the products of winograd.h in AVX2.
#pragma once

#include "runtime/devices/cpu/kernels/avx2_words.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

using Words [[gnu::vector_size(32)]] = std::uint16_t;
using Longs [[gnu::vector_size(32)]] = std::uint32_t;

/// Both transforms may wrap around on the way.
NPU_AVX2_INLINE void transform_inputs(Words (&x)[kPointsSide]) {
  const Words even = x[4] - x[2];
  const Words odd = x[3] - x[1];
  const Words far_even = x[4] - (x[2] << 2);
  const Words far_odd = x[3] - (x[1] << 2);
  const Words first = ((x[0] - x[2]) << 2) + even;
  x[5] = x[5] - x[3] - (odd << 2);
  x[0] = first;
  x[1] = far_even + far_odd;
  x[2] = far_even - far_odd;
  x[3] = even + (odd + odd);
  x[4] = even - (odd + odd);
}

/// Leaves the outputs in the first places.
NPU_AVX2_INLINE void transform_sums(Longs (&x)[kPointsSide]) {
  const Longs near_sum = x[1] + x[2];
  const Longs near_difference = x[1] - x[2];
  const Longs far_sum = x[3] + x[4];
  const Longs far_difference = (x[3] - x[4]) << 1;
  x[0] += near_sum + far_sum;
  x[1] = near_difference + far_difference;
  x[2] = near_sum + (far_sum << 2);
  x[3] = near_difference + ((far_difference + x[5]) << 2);
}

/// Writes the points of sixteen channels of a block, `stride` apart.
NPU_AVX2_INLINE void write_points(std::uint8_t* const* pixels, std::ptrdiff_t channel,
                                  std::uint8_t* points, std::ptrdiff_t stride) {
  Words columns[kPointsSide][kPointsSide];
#pragma GCC unroll 1
  for (auto& line : columns) {
    Words x[kPointsSide];
#pragma GCC unroll 6
    for (Words& words : x) words = Words(load_inputs<std::uint8_t>(*pixels++ + channel));
    transform_inputs(x);
#pragma GCC unroll 6
    for (int i = 0; i < kPointsSide; ++i) line[i] = x[i];
  }
#pragma GCC unroll 1
  for (int column = 0; column < kPointsSide; ++column, points += stride) {
    Words x[kPointsSide];
#pragma GCC unroll 6
    for (int i = 0; i < kPointsSide; ++i) x[i] = columns[i][column];
    transform_inputs(x);
#pragma GCC unroll 6
    for (int i = 0; i < kPointsSide; ++i) store(points + stride * kPointsSide * i, __m256i(x[i]));
  }
}

[[gnu::noinline]] NPU_AVX2 inline void write_rows(const WinogradWeights& weights,
                                                  const WinogradBlocks& blocks) {
  const std::ptrdiff_t stride = blocks.point_stride(weights);
  std::uint8_t* const* pixels = blocks.inputs;
  std::uint8_t* row = blocks.scratch;
  for (int block = 0; block < blocks.count; ++block) {
    for (const std::ptrdiff_t vectors : weights.input_vectors) {
      for (std::ptrdiff_t i = 0; i < vectors; ++i, row += sizeof(Words))
        write_points(pixels, i * kBlockChannels, row, stride);
      pixels += kPoints;
    }
  }
}

/// One point's sums of some blocks, which are kPoints apart in `results`.
template <int kRows>
NPU_AVX2_INLINE void multiply_point(const std::uint8_t* rows, std::ptrdiff_t stride,
                                    const std::int8_t* weights, std::ptrdiff_t steps,
                                    Sums* results) {
  Sums sums[kRows] = {};
  add_rows<Dots::kNone>(sums, rows, stride, weights, steps);
#pragma GCC unroll 6
  for (std::ptrdiff_t i = 0; i < kRows; ++i) results[i * kPoints] = sums[i];
}

/// All points of `count` blocks from `first`, where kRows divides the count.
template <int kRows>
[[gnu::noinline]] NPU_AVX2 void multiply_points(const WinogradWeights& weights,
                                                const WinogradBlocks& blocks, int panel, int first,
                                                int count, Sums* sums) {
  const std::ptrdiff_t steps = weights.steps;
  const std::ptrdiff_t row_size = weights.row_size();
  const std::ptrdiff_t point_size = weights.point_size();
  const std::ptrdiff_t stride = blocks.point_stride(weights);
  const auto* point_weights =
      reinterpret_cast<const std::int8_t*>(weights.weights.data()) + point_size * kPoints * panel;
  const std::uint8_t* rows = blocks.scratch;
  for (int point = 0; point < kPoints; ++point, point_weights += point_size, rows += stride) {
    for (std::ptrdiff_t i = first; i < first + count; i += kRows) {
      multiply_point<kRows>(rows + i * row_size, row_size, point_weights, steps,
                            sums + i * kPoints + point);
    }
  }
}

/// Takes a block from its points' sums to its pixels' values.
NPU_AVX2_INLINE void finish_block(Sums* sums, const Sums& bias, const Narrowing& narrow,
                                  __m256i* values) {
  auto* halves = reinterpret_cast<Longs*>(sums);
  constexpr std::ptrdiff_t kLine = std::ptrdiff_t{2} * kPointsSide;
#pragma GCC unroll 1
  for (Longs* column = halves; column != halves + kLine; ++column) {
    Longs x[kPointsSide];
#pragma GCC unroll 6
    for (int i = 0; i < kPointsSide; ++i) x[i] = column[i * kLine];
    transform_sums(x);
#pragma GCC unroll 4
    for (int i = 0; i < kBlockSide; ++i) column[i * kLine] = x[i];
  }
#pragma GCC unroll 1
  for (int y = 0; y < kBlockSide; ++y, halves += kLine) {
    __m256i outputs[2][kBlockSide];
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      Longs x[kPointsSide];
#pragma GCC unroll 6
      for (int i = 0; i < kPointsSide; ++i) x[i] = halves[2 * i + half];
      transform_sums(x);
#pragma GCC unroll 4
      for (int i = 0; i < kBlockSide; ++i) {
        outputs[half][i] =
            _mm256_add_epi32(_mm256_srai_epi32(__m256i(x[i] * kInverseOfNine), 32 - kExactSumBits),
                             half == 0 ? bias.low : bias.high);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kBlockSide; ++i) *values++ = narrow({outputs[0][i], outputs[1][i]});
  }
}

NPU_AVX2 inline void convolve_blocks(const PackedWeights& packed, std::span<const Panel> panels,
                                     const WinogradBlocks& blocks) {
  static constexpr std::array kByRows = {multiply_points<1>, multiply_points<2>,
                                         multiply_points<3>, multiply_points<4>,
                                         multiply_points<5>, multiply_points<kWordRows>};
  constexpr int kStripBlocks = Strip::kPixels / kBlockPixels;
  const WinogradWeights& weights = *packed.winograd;
  write_rows(weights, blocks);
  auto* sums = reinterpret_cast<Sums*>(blocks.scratch + blocks.rows_size(weights));
  // The blocks go in groups that differ by at most one, since a small group is a slow one.
  const int groups = divide_up(blocks.count, kWordRows);
  const int rows = blocks.count / groups;
  const int in_larger = blocks.count % groups * (rows + 1);
  for (const Panel& panel : panels) {
    const int index = panel.first_channel / kBlockChannels;
    if (in_larger > 0) kByRows[rows](weights, blocks, index, 0, in_larger, sums);
    kByRows[rows - 1](weights, blocks, index, in_larger, blocks.count - in_larger, sums);
    const Sums bias{load(panel.bias.data()), load(&panel.bias[8])};
    const Narrowing narrow(panel);
    Strip strip(packed.epilogue, panel);
    for (std::ptrdiff_t first = 0; first < blocks.count; first += kStripBlocks) {
      const int count = std::min(kStripBlocks, blocks.count - static_cast<int>(first));
      for (std::ptrdiff_t i = 0; i < count; ++i)
        finish_block(sums + (first + i) * kPoints, bias, narrow, strip.values() + i * kBlockPixels);
      strip.finish(count * kBlockPixels, blocks.residuals + first * kBlockPixels,
                   blocks.outputs + first * kBlockPixels);
    }
  }
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
