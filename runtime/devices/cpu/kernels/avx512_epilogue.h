// The epilogue of a narrow or medium convolution in AVX-512.
#pragma once

// GCC 12 takes the intrinsics' own "undefined" vectors for a mistake.
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include <cstring>

#include "runtime/devices/cpu/tiles.h"

#define NPU_AVX512 [[gnu::target("avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")]]
#define NPU_AVX512_INLINE [[gnu::always_inline]] NPU_AVX512 inline

// Vectors lose their alignment attribute inside std::array.
// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx512 {

NPU_AVX512_INLINE __m256i load_half(const void* address) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(address));
}

NPU_AVX512_INLINE __m128i load_quarter(const void* address) {
  return _mm_loadu_si128(static_cast<const __m128i*>(address));
}

NPU_AVX512_INLINE __m512i repeat16(int value) {
  return _mm512_set1_epi16(static_cast<std::int16_t>(value));
}

NPU_AVX512_INLINE __m512i repeat32(const void* address) {
  std::int32_t value = 0;
  std::memcpy(&value, address, sizeof value);
  return _mm512_set1_epi32(value);
}

NPU_AVX512_INLINE __m512i load_twice(const Curve::Coefficients& values) {
  return _mm512_broadcast_i64x4(load_half(values.data()));
}

NPU_AVX512_INLINE __m512i load_packed(const Panel::Packed& values, std::size_t channel) {
  return _mm512_load_si512(&values[2 * channel]);
}

/// Swaps, between four pixels of 16 bytes, the roles of the pixel and of the quad of channels.
NPU_AVX512_INLINE __m512i transpose_quads(__m512i bytes) {
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}

/// fixed_point.h's finish(), for four pixels of a block at a time.
class VectorEpilogue {
 public:
  NPU_AVX512 VectorEpilogue(const Epilogue& epilogue, const Panel& panel)
      : constant_(load_twice(epilogue.curve.constant)),
        linear_(load_twice(epilogue.curve.linear)),
        quadratic_(load_twice(epilogue.curve.quadratic)),
        origin_(repeat16(epilogue.curve.origin + kPositionBase)),
        ramp_(repeat16(epilogue.curve.ramp)),
        ramp_start_(repeat16(epilogue.curve.ramp_start)),
        zero_point_(epilogue.bits == 8 ? repeat16(epilogue.zero_point)
                                       : _mm512_set1_epi32(256 * epilogue.zero_point + 128)),
        residual_zero_point_(repeat16(epilogue.residual_zero_point)),
        residual_multiplier_(repeat16(epilogue.residual_multiplier)),
        epilogue_(epilogue),
        panel_(&panel),
        first_channel_(panel.first_channel),
        channels_(panel.channels) {}

  /// Goes on with another panel of the same layer.
  void move_to(const Panel& panel) {
    panel_ = &panel;
    first_channel_ = panel.first_channel;
    channels_ = panel.channels;
  }

  /// `channel` is the block's first channel within the panel.
  template <bool kIsMedium>
  NPU_AVX512_INLINE void finish(const __m512i* sums, int channel, std::uint8_t* const* residuals,
                                std::uint8_t* const* outputs) const {
    const std::ptrdiff_t at = first_channel_ + channel;
    __m512i first = rescale(sums[0], sums[1], channel);
    __m512i second = rescale(sums[2], sums[3], channel);
    if (epilogue_.bends) {
      first = _mm512_adds_epi16(bend(first), ramp(first));
      second = _mm512_adds_epi16(bend(second), ramp(second));
    } else {
      first = ramp(first);
      second = ramp(second);
    }
    if (epilogue_.residual_bits == 8) {
      __m512i bytes = _mm512_castsi128_si512(load_quarter(residuals[0] + at));
      bytes = _mm512_inserti32x4(bytes, load_quarter(residuals[1] + at), 1);
      bytes = _mm512_inserti32x4(bytes, load_quarter(residuals[2] + at), 2);
      bytes = transpose_quads(_mm512_inserti32x4(bytes, load_quarter(residuals[3] + at), 3));
      first = add_residual(first, align_bytes(_mm512_unpacklo_epi8(bytes, _mm512_setzero_si512())));
      second =
          add_residual(second, align_bytes(_mm512_unpackhi_epi8(bytes, _mm512_setzero_si512())));
    } else if (kIsMedium && epilogue_.residual_bits != 0) {
      first = add_residual(first, align_words(residuals, at));
      second = add_residual(second, align_words(residuals + 2, at));
    }
    const __m512i gain = load_packed(panel_->gain, channel);
    const int count = channels_ - channel;
    if (kIsMedium && epilogue_.bits != 8) {
      store_words(first, gain, outputs, at, count);
      store_words(second, gain, outputs + 2, at, count);
    } else {
      store_bytes(_mm512_packus_epi16(narrow(first, gain), narrow(second, gain)), outputs, at,
                  count);
    }
  }

 private:
  [[nodiscard]] NPU_AVX512_INLINE __m512i shift(__m512i sums, int channel) const {
    sums = _mm512_srav_epi32(sums, _mm512_load_si512(&panel_->right_shift[channel]));
    if (!epilogue_.shifts_left) [[likely]] {
      return sums;
    }
    sums = _mm512_min_epi32(_mm512_max_epi32(sums, _mm512_set1_epi32(kMinInt16)),
                            _mm512_set1_epi32(kMaxInt16));
    return _mm512_sllv_epi32(sums, _mm512_load_si512(&panel_->left_shift[channel]));
  }

  /// The result interleaves the two pixels, four channels at a time.
  [[nodiscard]] NPU_AVX512_INLINE __m512i rescale(__m512i first, __m512i second,
                                                  int channel) const {
    return _mm512_mulhrs_epi16(_mm512_packs_epi32(shift(first, channel), shift(second, channel)),
                               load_packed(panel_->multiplier, channel));
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i bend(__m512i rescaled) const {
    for (int i = epilogue_.curve.zoom; i > 0; --i) [[unlikely]] {
      rescaled = _mm512_adds_epi16(rescaled, rescaled);
    }
    const __m512i position =
        _mm512_max_epi16(_mm512_adds_epi16(rescaled, origin_), repeat16(kPositionBase));
    const __m512i segment = _mm512_srli_epi16(position, kSegmentBits);
    const __m512i fraction =
        _mm512_and_si512(_mm512_slli_epi16(position, 15 - kSegmentBits), repeat16(kMaxInt16));
    const __m512i slope = _mm512_adds_epi16(
        _mm512_permutexvar_epi16(segment, linear_),
        _mm512_mulhrs_epi16(_mm512_permutexvar_epi16(segment, quadratic_), fraction));
    return _mm512_adds_epi16(_mm512_permutexvar_epi16(segment, constant_),
                             _mm512_mulhrs_epi16(slope, fraction));
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i ramp(__m512i rescaled) const {
    const __m512i risen = _mm512_max_epi16(rescaled, ramp_start_);
    return _mm512_mulhrs_epi16(_mm512_adds_epi16(risen, risen), ramp_);
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i align_bytes(__m512i residual) const {
    return _mm512_slli_epi16(_mm512_sub_epi16(residual, residual_zero_point_), kResidualBits);
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i align_words(std::uint8_t* const* pixels,
                                                      std::ptrdiff_t at) const {
    const __m512i words =
        _mm512_permutex2var_epi64(_mm512_castsi256_si512(load_half(pixels[0] + 2 * at)),
                                  _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11),
                                  _mm512_castsi256_si512(load_half(pixels[1] + 2 * at)));
    return _mm512_sub_epi16(_mm512_srli_epi16(words, 1), residual_zero_point_);
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i add_residual(__m512i values, __m512i aligned) const {
    return _mm512_adds_epi16(values, _mm512_mulhrs_epi16(aligned, residual_multiplier_));
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i narrow(__m512i values, __m512i gain) const {
    return _mm512_add_epi16(_mm512_mulhrs_epi16(values, gain), zero_point_);
  }

  NPU_AVX512_INLINE static void store_bytes(__m512i quads, std::uint8_t* const* outputs,
                                            std::ptrdiff_t at, int count) {
    const __m512i bytes = transpose_quads(quads);
    const __m128i pixels[4] = {_mm512_castsi512_si128(bytes), _mm512_extracti32x4_epi32(bytes, 1),
                               _mm512_extracti32x4_epi32(bytes, 2),
                               _mm512_extracti32x4_epi32(bytes, 3)};
    if (count >= kBlockChannels) [[likely]] {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        _mm_storeu_si128(reinterpret_cast<__m128i*>(outputs[i] + at), pixels[i]);
    } else {
      const auto mask = static_cast<__mmask16>((1U << count) - 1);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) _mm_mask_storeu_epi8(outputs[i] + at, mask, pixels[i]);
    }
  }

  NPU_AVX512_INLINE void store_words(__m512i values, __m512i gain, std::uint8_t* const* outputs,
                                     std::ptrdiff_t at, int count) const {
    // A quad's gains come twice, so either half of them will do for both pixels.
    const __m512i gains = _mm512_unpacklo_epi16(gain, _mm512_setzero_si512());
    const __m512i first =
        _mm512_dpwssd_epi32(zero_point_, _mm512_unpacklo_epi16(values, values), gains);
    const __m512i second =
        _mm512_dpwssd_epi32(zero_point_, _mm512_unpackhi_epi16(values, values), gains);
    const __m512i words = _mm512_permutexvar_epi64(
        _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
        _mm512_packus_epi32(_mm512_srai_epi32(first, 8), _mm512_srai_epi32(second, 8)));
    const __m256i pixels[2] = {_mm512_castsi512_si256(words), _mm512_extracti64x4_epi64(words, 1)};
    if (count >= kBlockChannels) [[likely]] {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(outputs[0] + 2 * at), pixels[0]);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(outputs[1] + 2 * at), pixels[1]);
    } else {
      const auto mask = static_cast<__mmask16>((1U << count) - 1);
      _mm256_mask_storeu_epi16(outputs[0] + 2 * at, mask, pixels[0]);
      _mm256_mask_storeu_epi16(outputs[1] + 2 * at, mask, pixels[1]);
    }
  }

  __m512i constant_;
  __m512i linear_;
  __m512i quadratic_;
  __m512i origin_;
  __m512i ramp_;
  __m512i ramp_start_;
  __m512i zero_point_;  ///< For 16 bits: in 32-bit lanes, before the shift, plus the rounding half.
  __m512i residual_zero_point_;
  __m512i residual_multiplier_;
  Epilogue epilogue_;
  const Panel* panel_;
  int first_channel_;
  int channels_;
};

}  // namespace npu::cpu::avx512

// NOLINTEND(*-avoid-c-arrays)
