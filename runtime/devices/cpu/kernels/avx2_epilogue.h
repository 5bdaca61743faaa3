// The epilogue of a narrow or medium convolution in AVX2: fixed_point.h's finish().
//
// It goes over a strip of pixels once for each of its steps. Such short loops keep their constants
// in AVX2's sixteen registers, and the processor overlaps their long chains of instructions.
#pragma once

#include <algorithm>

#include "runtime/devices/cpu/kernels/avx2_vectors.h"
#include "runtime/devices/cpu/tiles.h"
#include "runtime/support/rounding.h"

// Vectors lose their alignment attribute inside std::array.
// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

/// A pixel's sums of one block. `low` has the channels 0-3 and 8-11, so that packing sorts them.
struct Sums {
  __m256i low;
  __m256i high;
};

/// Loads a value for each channel of a block, in the order of Sums.
NPU_AVX2_INLINE Sums load_as_sums(const Panel::ByChannel& values) {
  return {_mm256_set_m128i(load_half(&values[8]), load_half(values.data())),
          _mm256_set_m128i(load_half(&values[12]), load_half(&values[4]))};
}

/// The sums of a panel that has at most eight channels need only one vector. This loads it from
/// what is laid out as Sums.
NPU_AVX2_INLINE __m256i load_first_eight(const void* sums) {
  return _mm256_set_m128i(load_half(static_cast<const __m256i*>(sums) + 1), load_half(sums));
}

NPU_AVX2_INLINE Sums spread_first_eight(__m256i sums) {
  return {sums, _mm256_permute2x128_si256(sums, sums, 1)};
}

/// Turns sums into the sixteen words that a strip has for each pixel.
class Narrowing {
 public:
  NPU_AVX2 explicit Narrowing(const Panel& panel) : shifts_(load_as_sums(panel.right_shift)) {}

  NPU_AVX2_INLINE __m256i operator()(const Sums& sums) const {
    return _mm256_packs_epi32(_mm256_srav_epi32(sums.low, shifts_.low),
                              _mm256_srav_epi32(sums.high, shifts_.high));
  }

 private:
  Sums shifts_;
};

NPU_AVX2_INLINE __m256i load_words(const Panel::Packed& values) {
  return _mm256_permute4x64_epi64(
      _mm256_unpacklo_epi64(load(values.data()), load(&values[kBlockChannels])), 0b11'01'10'00);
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

/// One panel's values of some pixels, on their way from the sums to the output.
class Strip {
 public:
  static constexpr int kPixels = 48;  ///< Every tile divides this.

  // NOLINTNEXTLINE(*-member-init): each value is written before it is read.
  Strip(const Epilogue& epilogue, const Panel& panel) : epilogue_(epilogue), panel_(panel) {}

  /// Where a kernel puts what Narrowing gives.
  [[nodiscard]] __m256i* values() { return values_; }

  /// Writes the first pixels, whose count is even. The lists have an address for each.
  [[gnu::noinline]] NPU_AVX2 void finish(int pixels, std::uint8_t* const* residuals,
                                         std::uint8_t* const* outputs) {
    if (epilogue_.shifts_left) shift_left(pixels);
    epilogue_.bends ? apply_curve(pixels) : apply_ramp(pixels);
    if (epilogue_.residual_bits == 8) add_residual<std::uint8_t>(pixels, residuals);
    if (epilogue_.residual_bits > 8) add_residual<std::uint16_t>(pixels, residuals);
    const std::ptrdiff_t size = epilogue_.bits / 8;
    const std::ptrdiff_t first = size * panel_.first_channel;
    if (panel_.channels == kBlockChannels) {
      write(pixels, [=](int i) { return outputs[i] + first; });
      return;
    }
    write(pixels, [&](int i) { return reinterpret_cast<std::uint8_t*>(&values_[i]); });
    copy_out<kBlockChannels>(pixels, size * panel_.channels, outputs, first);
  }

 private:
  struct Ramp {
    __m256i start;
    __m256i slope;

    NPU_AVX2 explicit Ramp(const Curve& curve)
        : start(repeat16(curve.ramp_start)), slope(repeat16(curve.ramp)) {}

    NPU_AVX2_INLINE __m256i operator()(__m256i rescaled) const {
      const __m256i risen = _mm256_max_epi16(rescaled, start);
      return _mm256_mulhrs_epi16(_mm256_adds_epi16(risen, risen), slope);
    }
  };

  NPU_AVX2_INLINE void shift_left(int pixels) {
    const Sums shifts = load_as_sums(panel_.left_shift);
    for (int i = 0; i < pixels; ++i) {
      const __m256i words = values_[i];
      const __m256i signs = _mm256_srai_epi16(words, 15);
      values_[i] =
          _mm256_packs_epi32(_mm256_sllv_epi32(_mm256_unpacklo_epi16(words, signs), shifts.low),
                             _mm256_sllv_epi32(_mm256_unpackhi_epi16(words, signs), shifts.high));
    }
  }

  NPU_AVX2_INLINE void apply_ramp(int pixels) {
    const __m256i multiplier = load_words(panel_.multiplier);
    const Ramp ramp(epilogue_.curve);
    for (int i = 0; i < pixels; i += 2) {
      values_[i] = ramp(_mm256_mulhrs_epi16(values_[i], multiplier));
      values_[i + 1] = ramp(_mm256_mulhrs_epi16(values_[i + 1], multiplier));
    }
  }

  NPU_AVX2_INLINE void apply_curve(int pixels) {
    const Curve& curve = epilogue_.curve;
    const __m256i multiplier = load_words(panel_.multiplier);
    const __m256i origin = repeat16(curve.origin + kPositionBase);
    const Ramp ramp(curve);
    const ByteTables constants(curve.constant);
    const ByteTables linears(curve.linear);
    const ByteTables quadratics(curve.quadratic);
    const int zoom = curve.zoom;
    for (__m256i *pair = values_, *end = pair + pixels; pair != end; pair += 2) {
      const __m256i rescaled[2] = {_mm256_mulhrs_epi16(pair[0], multiplier),
                                   _mm256_mulhrs_epi16(pair[1], multiplier)};
      __m256i positions[2] = {rescaled[0], rescaled[1]};
      for (int i = zoom; i > 0; --i) [[unlikely]] {
        for (__m256i& position : positions) position = _mm256_adds_epi16(position, position);
      }
      for (__m256i& position : positions)
        position = _mm256_max_epi16(_mm256_adds_epi16(position, origin), repeat16(kPositionBase));
      const __m256i segments = _mm256_packus_epi16(_mm256_srli_epi16(positions[0], kSegmentBits),
                                                   _mm256_srli_epi16(positions[1], kSegmentBits));
      __m256i constant[2];
      __m256i linear[2];
      __m256i quadratic[2];
      constants.look_up(segments, constant);
      linears.look_up(segments, linear);
      quadratics.look_up(segments, quadratic);
#pragma GCC unroll 2
      for (int i = 0; i < 2; ++i) {
        const __m256i fraction = _mm256_and_si256(
            _mm256_slli_epi16(positions[i], 15 - kSegmentBits), repeat16(kMaxInt16));
        const __m256i slope =
            _mm256_adds_epi16(linear[i], _mm256_mulhrs_epi16(quadratic[i], fraction));
        pair[i] =
            _mm256_adds_epi16(ramp(rescaled[i]),
                              _mm256_adds_epi16(constant[i], _mm256_mulhrs_epi16(slope, fraction)));
      }
    }
  }

  template <typename T>
  NPU_AVX2_INLINE void add_residual(int pixels, std::uint8_t* const* residuals) {
    const __m256i zero_point = repeat16(epilogue_.residual_zero_point);
    const __m256i multiplier = repeat16(epilogue_.residual_multiplier);
    const std::size_t first = sizeof(T) * panel_.first_channel;
#pragma GCC unroll 2
    for (int i = 0; i < pixels; ++i) {
      const std::uint8_t* pixel = residuals[i] + first;
      const __m256i residual =
          sizeof(T) > 1 ? _mm256_sub_epi16(_mm256_srli_epi16(load(pixel), 1), zero_point)
                        : _mm256_slli_epi16(
                              _mm256_sub_epi16(_mm256_cvtepu8_epi16(load_half(pixel)), zero_point),
                              kResidualBits);
      values_[i] = _mm256_adds_epi16(values_[i], _mm256_mulhrs_epi16(residual, multiplier));
    }
  }

  /// Copies each pixel's first bytes as two parts, which may overlap.
  template <int kPart>
  NPU_AVX2_INLINE void copy_out(int pixels, std::ptrdiff_t size, std::uint8_t* const* outputs,
                                std::ptrdiff_t first) const {
    if constexpr (kPart > 1) {
      if (size < kPart) return copy_out<kPart / 2>(pixels, size, outputs, first);
    }
    for (int i = 0; i < pixels; ++i) {
      const auto* source = reinterpret_cast<const std::uint8_t*>(&values_[i]);
      std::uint8_t* target = outputs[i] + first;
      std::memcpy(target, source, kPart);
      std::memcpy(target + size - kPart, source + size - kPart, kPart);
    }
  }

  /// Writes a whole block to `target(pixel)`.
  template <typename Target>
  NPU_AVX2_INLINE void write(int pixels, const Target& target) {
    const __m256i gain = load_words(panel_.gain);
    if (epilogue_.bits == 8) {
      const __m256i zero_point = repeat16(epilogue_.zero_point);
      for (int i = 0; i < pixels; i += 2) {
        const __m256i bytes = _mm256_permute4x64_epi64(
            _mm256_packus_epi16(
                _mm256_add_epi16(_mm256_mulhrs_epi16(values_[i], gain), zero_point),
                _mm256_add_epi16(_mm256_mulhrs_epi16(values_[i + 1], gain), zero_point)),
            0b11'01'10'00);
        store_half(target(i), _mm256_castsi256_si128(bytes));
        store_half(target(i + 1), _mm256_extracti128_si256(bytes, 1));
      }
      return;
    }
    const __m256i offset = _mm256_set1_epi32(256 * epilogue_.zero_point + 128);
#pragma GCC unroll 2
    for (int i = 0; i < pixels; ++i) {
      const __m256i low = _mm256_mullo_epi16(values_[i], gain);
      const __m256i high = _mm256_mulhi_epi16(values_[i], gain);
      store(target(i),
            _mm256_packus_epi32(
                _mm256_srai_epi32(_mm256_add_epi32(_mm256_unpacklo_epi16(low, high), offset), 8),
                _mm256_srai_epi32(_mm256_add_epi32(_mm256_unpackhi_epi16(low, high), offset), 8)));
    }
  }

  __m256i values_[kPixels];
  const Epilogue& epilogue_;
  const Panel& panel_;
};

/// Computes one panel of some pixels. `sum(inputs, pixels, values)` fills a strip from the first
/// input's addresses, and may write up to the end of its last tile.
template <typename Sum>
NPU_AVX2_INLINE void compute_in_strips(const Epilogue& epilogue, const Panel& panel,
                                       const Tiles& tiles, const Sum& sum) {
  Strip strip(epilogue, panel);
  for (int first = 0; first < tiles.pixels; first += Strip::kPixels) {
    const int pixels = std::min(round_up(tiles.pixels - first, 2), Strip::kPixels);
    std::uint8_t* const* addresses = tiles.addresses + first;
    sum(addresses + Tiles::kFirstInput * tiles.stride, pixels, strip.values());
    strip.finish(pixels, addresses + Tiles::kResidual * tiles.stride, addresses);
  }
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
