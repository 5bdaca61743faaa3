// A depthwise 3×3 convolution in AVX-512 with VNNI. It multiplies several taps at a time, and
// neighbouring pixels share the work of bringing those together.
#pragma once

#include "runtime/devices/cpu/kernels/avx512_tile.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx512 {

/// Where a window's nine taps are, from its first.
struct TapSteps {
  std::ptrdiff_t across;
  std::ptrdiff_t down;

  void advance(const std::uint8_t*& column) const {
    column += across;
    asm("" : "+r"(column));  // Or GCC keeps every tap's offset, for which registers are too few.
  }
};

/// A block's weights of each tap, as words in the order of their channels.
using Taps = __m256i[9];

NPU_AVX512_INLINE __m512i list_lanes() {
  return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

/// Puts each channel's byte of `bytes` into the place `kPlace` of that channel's lane.
template <int kPlace>
NPU_AVX512_INLINE __m512i insert_bytes(__m512i lanes, __m128i bytes) {
  return _mm512_mask_shuffle_epi8(lanes, 0x1111'1111'1111'1111ULL << kPlace,
                                  _mm512_broadcast_i32x4(bytes),
                                  _mm512_mullo_epi32(list_lanes(), _mm512_set1_epi32(0x0101'0101)));
}

/// The sums of a narrow layer. A lane has a column's three bytes.
class ByteWindows {
 public:
  using Element = std::uint8_t;
  static constexpr bool kIsMedium = false;

  NPU_AVX512 explicit ByteWindows(const Taps& taps) {
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      weights_[i] = stack(_mm256_cvtepi16_epi8(taps[i]), _mm256_cvtepi16_epi8(taps[3 + i]),
                          _mm256_cvtepi16_epi8(taps[6 + i]));
    }
  }

  /// Adds the products of windows that start `kStride` columns apart.
  template <int kPixels, int kStride>
  NPU_AVX512_INLINE void add(const std::uint8_t* next, TapSteps steps, __m512i* sums) const {
    __m512i columns[(kPixels - 1) * kStride + 3];
#pragma GCC unroll 9
    for (__m512i& column : columns) {
      column = stack(load_quarter(next), load_quarter(next + steps.down),
                     load_quarter(next + 2 * steps.down));
      steps.advance(next);
    }
#pragma GCC unroll 12
    for (int i = 0; i < 3 * kPixels; ++i)
      add_bytes(sums[i / 3], columns[i / 3 * kStride + i % 3], weights_[i % 3]);
  }

 private:
  NPU_AVX512_INLINE static __m512i stack(__m128i top, __m128i middle, __m128i bottom) {
    return insert_bytes<2>(insert_bytes<1>(insert_bytes<0>(_mm512_setzero_si512(), top), middle),
                           bottom);
  }

  __m512i weights_[3];  ///< By column.
};

/// The sums of a medium layer. A lane has a column's first two rows, or the third row of two
/// columns.
template <typename T>
class WordWindows {
 public:
  using Element = T;
  static constexpr bool kIsMedium = true;

  NPU_AVX512 explicit WordWindows(const Taps& taps) {
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) upper_[i] = pair(taps[i], taps[3 + i]);
    lowest_[0][0] = pair(taps[6], taps[7]);
    lowest_[0][1] = pair(taps[8], _mm256_setzero_si256());
    lowest_[1][0] = pair(_mm256_setzero_si256(), taps[6]);
    lowest_[1][1] = pair(taps[7], taps[8]);
  }

  template <int kPixels, int kStride>
  NPU_AVX512_INLINE void add(const std::uint8_t* next, TapSteps steps, __m512i* sums) const {
    constexpr int kColumns = (kPixels - 1) * kStride + 3;
    __m512i upper[kColumns];
    __m512i lowest[(kColumns + 1) / 2];
#pragma GCC unroll 9
    for (int i = 0; i < kColumns; ++i, steps.advance(next)) {
      upper[i] = read(next, steps.down);
      if (i % 2 == 0)
        lowest[i / 2] = read(next + 2 * steps.down, i + 1 < kColumns ? steps.across : 0);
    }
#pragma GCC unroll 4
    for (int pixel = 0, first = 0; pixel < kPixels; ++pixel, first += kStride) {
#pragma GCC unroll 3
      for (int i = 0; i < 3; ++i) add_words(sums[pixel], upper[first + i], upper_[i]);
      add_words(sums[pixel], lowest[first / 2], lowest_[first % 2][0]);
      add_words(sums[pixel], lowest[first / 2 + 1], lowest_[first % 2][1]);
    }
  }

 private:
  NPU_AVX512_INLINE static __m512i pair(__m256i first, __m256i second) {
    const __m512i sources = _mm512_add_epi32(
        _mm512_mullo_epi32(list_lanes(), _mm512_set1_epi32(0x1'0001)), _mm512_set1_epi32(32 << 16));
    return _mm512_permutex2var_epi16(_mm512_castsi256_si512(first), sources,
                                     _mm512_castsi256_si512(second));
  }

  NPU_AVX512_INLINE static __m512i read(const std::uint8_t* first, std::ptrdiff_t distance) {
    if constexpr (sizeof(T) > 1)
      return _mm512_srli_epi16(pair(load_half(first), load_half(first + distance)), kDroppedBits);
    return insert_bytes<2>(insert_bytes<0>(_mm512_setzero_si512(), load_quarter(first)),
                           load_quarter(first + distance));
  }

  __m512i upper_[3];      ///< The weights of the first two rows, by column.
  __m512i lowest_[2][2];  ///< Those of the third, for a window at an even and at an odd column.
};

/// Sums four pixels, whose windows start `at` bytes from their addresses.
template <typename Windows>
NPU_AVX512_INLINE void add_four(const Windows& windows, std::uint8_t* const* pixels,
                                std::ptrdiff_t at, TapSteps steps, __m512i* sums) {
  const std::ptrdiff_t distance = pixels[1] - pixels[0];
  const bool is_regular = pixels[2] - pixels[1] == distance && pixels[3] - pixels[2] == distance;
  if (is_regular && distance == steps.across) {
    windows.template add<4, 1>(pixels[0] + at, steps, sums);
  } else if (is_regular && distance == 2 * steps.across) {
    windows.template add<4, 2>(pixels[0] + at, steps, sums);
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) windows.template add<1, 1>(pixels[i] + at, steps, sums + i);
  }
}

template <typename Windows>
[[gnu::flatten]] NPU_AVX512 void slide_windows(const Epilogue& epilogue, const Panel& panel,
                                               const Tiles& tiles) {
  const VectorEpilogue vector_epilogue(epilogue, panel);
  const std::ptrdiff_t stride = tiles.stride;
  const std::int32_t* offsets = panel.offsets[tiles.in_patches ? 1 : 0];
  const TapSteps steps{std::ptrdiff_t{offsets[1]} - offsets[0],
                       std::ptrdiff_t{offsets[3]} - offsets[0]};
  const int channels = round_up(panel.channels, kBlockChannels);
  for (int channel = 0; channel < channels; channel += kBlockChannels) {
    // Both weights and biases are sorted by parity.
    Taps taps;
#pragma GCC unroll 9
    for (int i = 0; i < 9; ++i) {
      const std::int8_t* even =
          panel.weights + std::ptrdiff_t{kStepBytes} * (i * channels + channel);
      taps[i] = _mm256_or_si256(load_half(even), load_half(even + sizeof(__m256i)));
    }
    const Windows windows(taps);
    const __m512i bias = _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15),
        _mm512_load_si512(&panel.bias[channel]));
    const std::ptrdiff_t at =
        offsets[0] + channel * std::ptrdiff_t{sizeof(typename Windows::Element)};
    std::uint8_t* const* outputs = tiles.addresses;
    for (int left = tiles.pixels; left > 0; left -= 4, outputs += 4) {
      __m512i sums[4] = {bias, bias, bias, bias};
      add_four(windows, outputs + Tiles::kFirstInput * stride, at, steps, sums);
      vector_epilogue.finish<Windows::kIsMedium>(sums, channel, outputs + Tiles::kResidual * stride,
                                                 outputs);
    }
  }
}

}  // namespace npu::cpu::avx512

// NOLINTEND(*-avoid-c-arrays)
