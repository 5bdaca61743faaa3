// Products of rows of 16-bit words with a block's weights in AVX2, and the dense medium convolution
// that copies its windows into such rows.
#pragma once

#include "runtime/devices/cpu/kernels/avx2_epilogue.h"
#include "runtime/devices/cpu/packed_weights.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

/// The sums of so many rows fill the registers.
inline constexpr int kWordRows = 6;

/// Adds the products of `steps` pairs of each row. The rows are `stride` bytes apart.
template <Dots kDots, int kRows>
NPU_AVX2_INLINE void add_rows(Sums (&sums)[kRows], const std::uint8_t* rows, std::ptrdiff_t stride,
                              const std::int8_t* weights, std::ptrdiff_t steps) {
  const std::uint8_t* end = rows + kStepBytes * steps;
  do {
    const __m256i low = load(weights);
    const __m256i high = load(weights + sizeof low);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i)
      add_words<kDots>(sums[i].low, sums[i].high, repeat32(rows + i * stride), low, high);
    weights += 2 * sizeof low;
    rows += kStepBytes;
  } while (rows != end);
}

/// Widens one piece of each pixel's window. It reads and writes up to a vector too much.
template <typename T>
NPU_AVX2_INLINE void copy_pieces(const WindowPiece piece, std::uint8_t* const* inputs, int pixels,
                                 std::uint8_t* rows, std::ptrdiff_t stride) {
  for (std::ptrdiff_t done = 0; done < piece.size; done += sizeof(T) * kBlockChannels) {
    std::uint8_t* target = rows + done * 2 / std::ptrdiff_t{sizeof(T)};
#pragma GCC unroll 2
    for (int i = 0; i < pixels; ++i, target += stride)
      store(target, load_inputs<T>(inputs[i] + (piece.offset + done)));
  }
}

template <Dots kDots>
[[gnu::noinline]] NPU_AVX2 void sum_rows(const Panel& panel, const std::uint8_t* rows,
                                         std::ptrdiff_t stride, std::ptrdiff_t steps, int pixels,
                                         __m256i* values) {
  const Narrowing narrow(panel);
  for (const __m256i* end = values + pixels; values < end; rows += kWordRows * stride) {
    Sums sums[kWordRows];
#pragma GCC unroll 6
    for (Sums& each : sums) each = {load(panel.bias.data()), load(&panel.bias[8])};
    add_rows<kDots>(sums, rows, stride, panel.weights, steps);
#pragma GCC unroll 6
    for (const Sums& each : sums) *values++ = narrow(each);
  }
}

/// The same for a panel of at most eight channels.
[[gnu::noinline]] NPU_AVX2 inline void sum_half_rows(const Panel& panel, const std::uint8_t* rows,
                                                     std::ptrdiff_t stride, std::ptrdiff_t steps,
                                                     int pixels, __m256i* values) {
  const Narrowing narrow(panel);
  for (const __m256i* end = values + pixels; values < end; rows += kWordRows * stride) {
    __m256i sums[kWordRows];
    for (__m256i& each : sums) each = load_first_eight(panel.bias.data());
    for (std::ptrdiff_t at = 0; at < kStepBytes * steps; at += kStepBytes) {
      const __m256i weights = load_first_eight(panel.weights + kBlockChannels * at);
      for (int i = 0; i < kWordRows; ++i) {
        sums[i] =
            _mm256_add_epi32(sums[i], _mm256_madd_epi16(repeat32(rows + i * stride + at), weights));
      }
    }
    for (const __m256i& each : sums) *values++ = narrow(spread_first_eight(each));
  }
}

template <Dots kDots>
NPU_AVX2 void multiply_windows(const PackedWeights& weights, std::span<const Panel> panels,
                               const Tiles& tiles, std::uint8_t* rows) {
  static_assert(Strip::kPixels <= kMostCopiedPixels);
  const std::ptrdiff_t stride = weights.copied_size;
  for (int first = 0; first < tiles.pixels; first += Strip::kPixels) {
    const int pixels = std::min(round_up(tiles.pixels - first, 2), Strip::kPixels);
    std::uint8_t* const* addresses = tiles.addresses + first;
    std::ptrdiff_t size = 0;
    for (const WindowPiece& piece : weights.pieces[tiles.in_patches ? 1 : 0]) {
      const int element_size = panels[0].input_steps[piece.input].element_size;
      std::uint8_t* const* inputs = addresses + (Tiles::kFirstInput + piece.input) * tiles.stride;
      if (element_size == 1) {
        copy_pieces<std::uint8_t>(piece, inputs, pixels, rows + size, stride);
        size += std::ptrdiff_t{2} * piece.size;
      } else {
        copy_pieces<std::uint16_t>(piece, inputs, pixels, rows + size, stride);
        size += piece.size;
      }
    }
    for (const Panel& panel : panels) {
      Strip strip(weights.epilogue, panel);
      (panel.channels > kBlockChannels / 2 ? sum_rows<kDots> : sum_half_rows)(
          panel, rows, stride, size / kStepBytes, pixels, strip.values());
      strip.finish(pixels, addresses + Tiles::kResidual * tiles.stride, addresses);
    }
  }
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
