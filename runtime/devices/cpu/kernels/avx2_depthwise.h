// A depthwise 3×3 convolution in AVX2. It multiplies two taps at a time, and neighbouring pixels
// share the work of bringing those together.
#pragma once

#include "runtime/devices/cpu/kernels/avx2_epilogue.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

/// The words of two vectors, side by side for each channel, in the order of Sums.
NPU_AVX2_INLINE Sums interleave(__m256i first, __m256i second) {
  return {_mm256_unpacklo_epi16(first, second), _mm256_unpackhi_epi16(first, second)};
}

/// Brings the sums of the even and of the odd channels into the order of Sums.
NPU_AVX2_INLINE Sums merge_parities(__m256i even, __m256i odd) {
  return {_mm256_unpacklo_epi32(even, odd), _mm256_unpackhi_epi32(even, odd)};
}

/// `T` is the input's element.
template <typename T>
class SlidingWindow {
 public:
  NPU_AVX2 SlidingWindow(const Panel& panel, const Tiles& tiles)
      : bias_(merge_parities(load(panel.bias.data()), load(&panel.bias[kBlockChannels / 2]))),
        narrow_(panel) {
    const std::int32_t* offsets = panel.offsets[tiles.in_patches ? 1 : 0];
    start_ = offsets[0];
    column_step_ = std::ptrdiff_t{offsets[1]} - start_;
    row_step_ = std::ptrdiff_t{offsets[3]} - start_;
    __m256i taps[9];
    const std::int8_t* weights = panel.weights;
    for (__m256i& tap : taps) {
      tap = _mm256_or_si256(load(weights), load(weights + sizeof tap));
      weights += 2 * sizeof tap;
    }
    const __m256i zero = _mm256_setzero_si256();
    for (int column = 0; column < 3; ++column)
      upper_[column] = interleave(taps[column], taps[3 + column]);
    lowest_[0][0] = interleave(taps[6], taps[7]);
    lowest_[0][1] = interleave(taps[8], zero);
    lowest_[1][0] = interleave(zero, taps[6]);
    lowest_[1][1] = interleave(taps[7], taps[8]);
  }

  [[gnu::noinline]] NPU_AVX2 void operator()(std::uint8_t* const* inputs, int pixels,
                                             __m256i* values) const {
    const std::ptrdiff_t step = column_step_;
    const std::ptrdiff_t down = row_step_;
    for (std::uint8_t* const* end = inputs + pixels; inputs != end;) {
      const std::uint8_t* window = *inputs;
      Columns left = read(window + start_, step, down);
      while (end - inputs > 1 && inputs[0] == window && inputs[1] == window + step) {
        window += 2 * step;
        const Columns right = read(window + start_, step, down);
        *values++ = sum<0>(left, right);
        *values++ = sum<1>(left, right);
        left = right;
        inputs += 2;
      }
      if (inputs == end || *inputs != window) continue;
      *values++ = sum<0>(left, read(window + start_ + 2 * step, 0, down));
      ++inputs;
    }
  }

 private:
  /// Two neighbouring columns of three pixels.
  struct Columns {
    Sums upper[2];  ///< Each column's first two rows.
    Sums lowest;    ///< The third row of both.
  };

  NPU_AVX2_INLINE static Columns read(const std::uint8_t* first, std::ptrdiff_t step,
                                      std::ptrdiff_t down) {
    const std::uint8_t* second = first + step;
    return {{interleave(load_inputs<T>(first), load_inputs<T>(first + down)),
             interleave(load_inputs<T>(second), load_inputs<T>(second + down))},
            interleave(load_inputs<T>(first + 2 * down), load_inputs<T>(second + 2 * down))};
  }

  NPU_AVX2_INLINE static void add(Sums& sums, const Sums& words, const Sums& weights) {
    sums.low = _mm256_add_epi32(sums.low, _mm256_madd_epi16(words.low, weights.low));
    sums.high = _mm256_add_epi32(sums.high, _mm256_madd_epi16(words.high, weights.high));
  }

  /// The pixel whose window starts in the column `kFirst` of the four.
  template <int kFirst>
  [[nodiscard]] NPU_AVX2_INLINE __m256i sum(const Columns& left, const Columns& right) const {
    Sums sums = bias_;
#pragma GCC unroll 3
    for (int i = kFirst; i < kFirst + 3; ++i)
      add(sums, (i < 2 ? left : right).upper[i % 2], upper_[i - kFirst]);
    add(sums, left.lowest, lowest_[kFirst][0]);
    add(sums, right.lowest, lowest_[kFirst][1]);
    return narrow_(sums);
  }

  Sums bias_;
  Sums upper_[3];      ///< The weights for Columns::upper, by the window's column.
  Sums lowest_[2][2];  ///< Those for Columns::lowest, by the window's first column, then by side.
  Narrowing narrow_;
  std::ptrdiff_t start_;
  std::ptrdiff_t column_step_;
  std::ptrdiff_t row_step_;
};

template <typename T>
NPU_AVX2 void slide_windows(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  compute_in_strips(epilogue, panel, tiles, SlidingWindow<T>(panel, tiles));
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
