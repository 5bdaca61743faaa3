// The epilogue of a narrow or medium convolution in AVX2.
#pragma once

#include <immintrin.h>

#include <cstring>

#include "runtime/devices/cpu/tiles.h"

#define NPU_AVX2 [[gnu::target("avx2")]]
#define NPU_AVX2_INLINE [[gnu::target("avx2"), gnu::always_inline]] inline

// Vectors lose their alignment attribute inside std::array.
// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

NPU_AVX2_INLINE __m256i load(const void* address) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(address));
}

NPU_AVX2_INLINE __m128i load_half(const void* address) {
  return _mm_loadu_si128(static_cast<const __m128i*>(address));
}

NPU_AVX2_INLINE __m256i repeat16(int value) {
  return _mm256_set1_epi16(static_cast<std::int16_t>(value));
}

NPU_AVX2_INLINE __m256i repeat32(const void* address) {
  std::int32_t value = 0;
  std::memcpy(&value, address, sizeof value);
  return _mm256_set1_epi32(value);
}

/// Loads the first block's per-channel values, in the order in which packing leaves its sums.
NPU_AVX2_INLINE __m256i load_packed(const Panel::Packed& values) {
  return _mm256_unpacklo_epi64(load(values.data()), load(&values[kBlockChannels]));
}

/// Sixteen int16 values, as the two tables of bytes that a shuffle looks up.
struct ByteTables {
  __m256i low;
  __m256i high;

  NPU_AVX2 explicit ByteTables(const Curve::Coefficients& values) {
    const __m256i words = load(values.data());
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_and_si256(words, repeat16(0xFF)), _mm256_srli_epi16(words, 8));
    low = _mm256_permute4x64_epi64(bytes, 0b10'00'10'00);
    high = _mm256_permute4x64_epi64(bytes, 0b11'01'11'01);
  }

  /// `indices` are two vectors of int16, packed to bytes.
  NPU_AVX2_INLINE void look_up(__m256i indices, __m256i (&values)[2]) const {
    const __m256i lows = _mm256_shuffle_epi8(low, indices);
    const __m256i highs = _mm256_shuffle_epi8(high, indices);
    values[0] = _mm256_unpacklo_epi8(lows, highs);
    values[1] = _mm256_unpackhi_epi8(lows, highs);
  }
};

/// fixed_point.h's finish(), for two pixels of a block at a time, each as two vectors of 8 sums.
class VectorEpilogue {
 public:
  NPU_AVX2 VectorEpilogue(const Epilogue& epilogue, const Panel& panel)
      : constant_(epilogue.curve.constant),
        linear_(epilogue.curve.linear),
        quadratic_(epilogue.curve.quadratic),
        multiplier_(load_packed(panel.multiplier)),
        gain_(load_packed(panel.gain)),
        origin_(repeat16(epilogue.curve.origin + kPositionBase)),
        ramp_(repeat16(epilogue.curve.ramp)),
        ramp_start_(repeat16(epilogue.curve.ramp_start)),
        zero_point_(epilogue.bits == 8 ? repeat16(epilogue.zero_point)
                                       : _mm256_set1_epi32(256 * epilogue.zero_point + 128)),
        residual_zero_point_(repeat16(epilogue.residual_zero_point)),
        residual_multiplier_(repeat16(epilogue.residual_multiplier)),
        epilogue_(epilogue),
        panel_(panel),
        first_channel_(panel.first_channel),
        channels_(panel.channels) {}

  template <bool kIsMedium>
  NPU_AVX2_INLINE void finish(const __m256i (&first)[2], const __m256i (&second)[2],
                              std::uint8_t* const* residuals, std::uint8_t* const* outputs) const {
    const __m256i rescaled[2] = {rescale(first), rescale(second)};
    __m256i values[2] = {ramp(rescaled[0]), ramp(rescaled[1])};
    if (epilogue_.bends) add_bends(rescaled, values);
    if (epilogue_.residual_bits != 0) {
      values[0] = _mm256_adds_epi16(values[0], residual<kIsMedium>(residuals[0]));
      values[1] = _mm256_adds_epi16(values[1], residual<kIsMedium>(residuals[1]));
    }
    if (kIsMedium && epilogue_.bits != 8) {
      store_words(values[0], outputs[0]);
      store_words(values[1], outputs[1]);
      return;
    }
    const __m256i bytes =
        _mm256_permutevar8x32_epi32(_mm256_packus_epi16(narrow(values[0]), narrow(values[1])),
                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store(_mm256_castsi256_si128(bytes), outputs[0]);
    store(_mm256_extracti128_si256(bytes, 1), outputs[1]);
  }

 private:
  [[nodiscard]] NPU_AVX2_INLINE __m256i shift(__m256i sums, int channel) const {
    sums = _mm256_srav_epi32(sums, load(&panel_.right_shift[channel]));
    if (!epilogue_.shifts_left) [[likely]] {
      return sums;
    }
    sums = _mm256_min_epi32(_mm256_max_epi32(sums, _mm256_set1_epi32(kMinInt16)),
                            _mm256_set1_epi32(kMaxInt16));
    return _mm256_sllv_epi32(sums, load(&panel_.left_shift[channel]));
  }

  /// The channels come out in the order 0-3, 8-11, 4-7, 12-15.
  [[nodiscard]] NPU_AVX2_INLINE __m256i rescale(const __m256i (&sums)[2]) const {
    return _mm256_mulhrs_epi16(_mm256_packs_epi32(shift(sums[0], 0), shift(sums[1], 8)),
                               multiplier_);
  }

  [[nodiscard]] NPU_AVX2_INLINE __m256i ramp(__m256i rescaled) const {
    const __m256i risen = _mm256_max_epi16(rescaled, ramp_start_);
    return _mm256_mulhrs_epi16(_mm256_adds_epi16(risen, risen), ramp_);
  }

  [[nodiscard]] NPU_AVX2_INLINE __m256i position(__m256i rescaled) const {
    for (int i = epilogue_.curve.zoom; i > 0; --i) [[unlikely]] {
      rescaled = _mm256_adds_epi16(rescaled, rescaled);
    }
    return _mm256_max_epi16(_mm256_adds_epi16(rescaled, origin_), repeat16(kPositionBase));
  }

  NPU_AVX2_INLINE void add_bends(const __m256i (&rescaled)[2], __m256i (&values)[2]) const {
    const __m256i positions[2] = {position(rescaled[0]), position(rescaled[1])};
    const __m256i segments = _mm256_packus_epi16(_mm256_srli_epi16(positions[0], kSegmentBits),
                                                 _mm256_srli_epi16(positions[1], kSegmentBits));
    __m256i constant[2];
    __m256i linear[2];
    __m256i quadratic[2];
    constant_.look_up(segments, constant);
    linear_.look_up(segments, linear);
    quadratic_.look_up(segments, quadratic);
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const __m256i fraction =
          _mm256_and_si256(_mm256_slli_epi16(positions[i], 15 - kSegmentBits), repeat16(kMaxInt16));
      const __m256i slope =
          _mm256_adds_epi16(linear[i], _mm256_mulhrs_epi16(quadratic[i], fraction));
      values[i] = _mm256_adds_epi16(
          values[i], _mm256_adds_epi16(constant[i], _mm256_mulhrs_epi16(slope, fraction)));
    }
  }

  template <bool kIsMedium>
  NPU_AVX2_INLINE __m256i residual(const std::uint8_t* pixel) const {
    if (kIsMedium && epilogue_.residual_bits != 8) {
      const __m256i words =
          _mm256_permute4x64_epi64(load(pixel + 2 * first_channel_), 0b11'01'10'00);
      return _mm256_mulhrs_epi16(
          _mm256_sub_epi16(_mm256_srli_epi16(words, 1), residual_zero_point_),
          residual_multiplier_);
    }
    const __m256i values =
        _mm256_cvtepu8_epi16(_mm_shuffle_epi32(load_half(pixel + first_channel_), 0b11'01'10'00));
    return _mm256_mulhrs_epi16(
        _mm256_slli_epi16(_mm256_sub_epi16(values, residual_zero_point_), kResidualBits),
        residual_multiplier_);
  }

  [[nodiscard]] NPU_AVX2_INLINE __m256i narrow(__m256i values) const {
    return _mm256_add_epi16(_mm256_mulhrs_epi16(values, gain_), zero_point_);
  }

  NPU_AVX2_INLINE void store(__m128i bytes, std::uint8_t* pixel) const {
    if (channels_ == kBlockChannels) [[likely]] {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(pixel + first_channel_), bytes);
    } else {
      const __m128i copy = bytes;
      copy_short(&copy, channels_, pixel + first_channel_);
    }
  }

  NPU_AVX2_INLINE void store_words(__m256i values, std::uint8_t* pixel) const {
    const __m256i low = _mm256_mullo_epi16(values, gain_);
    const __m256i high = _mm256_mulhi_epi16(values, gain_);
    const __m256i words = _mm256_permute4x64_epi64(
        _mm256_packus_epi32(
            _mm256_srai_epi32(_mm256_add_epi32(_mm256_unpacklo_epi16(low, high), zero_point_), 8),
            _mm256_srai_epi32(_mm256_add_epi32(_mm256_unpackhi_epi16(low, high), zero_point_), 8)),
        0b11'01'10'00);
    if (channels_ == kBlockChannels) [[likely]] {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(pixel + 2 * first_channel_), words);
    } else {
      const __m256i copy = words;
      copy_short(&copy, 2 * channels_, pixel + 2 * first_channel_);
    }
  }

  ByteTables constant_;
  ByteTables linear_;
  ByteTables quadratic_;
  __m256i multiplier_;
  __m256i gain_;
  __m256i origin_;
  __m256i ramp_;
  __m256i ramp_start_;
  __m256i zero_point_;  ///< For 16 bits: in 32-bit lanes, before the shift, plus the rounding half.
  __m256i residual_zero_point_;
  __m256i residual_multiplier_;
  Epilogue epilogue_;
  const Panel& panel_;
  std::ptrdiff_t first_channel_;
  int channels_;
};

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
