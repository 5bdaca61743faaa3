// The kernels for AVX2. Only the functions that say so use it, so the file is safe on any x86-64.
#include <immintrin.h>

#include <cstring>

#include "runtime/arithmetic/reference.h"
#include "runtime/devices/cpu/instruction_set.h"

#define NPU_AVX2 [[gnu::target("avx2")]]
#define NPU_AVX2_INLINE [[gnu::target("avx2"), gnu::always_inline]] inline

// Vectors lose their alignment attribute inside std::array.
// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu {
namespace {

constexpr int kPixels = 4;

/// A tile's sums: by pixel, the lower and the upper eight channels of a block.
using Sums = __m256i[kPixels][2];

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

/// The first block's numbers, in the order in which packing leaves its sums.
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

/// finish(), for two pixels of a block at a time.
class Finisher {
 public:
  NPU_AVX2 Finisher(const Ending& ending, const Panel& panel)
      : constant_(ending.curve.constant),
        linear_(ending.curve.linear),
        quadratic_(ending.curve.quadratic),
        multiplier_(load_packed(panel.multiplier)),
        gain_(load_packed(panel.gain)),
        origin_(repeat16(ending.curve.origin + kPositionBase)),
        ramp_(repeat16(ending.curve.ramp)),
        zero_point_(repeat16(ending.zero_point)),
        residual_zero_point_(repeat16(ending.residual_zero_point)),
        residual_multiplier_(repeat16(ending.residual_multiplier)),
        ending_(ending),
        panel_(panel) {}

  NPU_AVX2_INLINE void operator()(const __m256i (&first)[2], const __m256i (&second)[2],
                                  std::uint8_t* const* residuals,
                                  std::uint8_t* const* outputs) const {
    const __m256i rescaled[2] = {rescale(first), rescale(second)};
    const __m256i positions[2] = {position(rescaled[0]), position(rescaled[1])};
    const __m256i segments = _mm256_packus_epi16(_mm256_srli_epi16(positions[0], kSegmentBits),
                                                 _mm256_srli_epi16(positions[1], kSegmentBits));
    __m256i values[2];
    __m256i linear[2];
    __m256i quadratic[2];
    constant_.look_up(segments, values);
    linear_.look_up(segments, linear);
    quadratic_.look_up(segments, quadratic);
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const __m256i fraction =
          _mm256_and_si256(_mm256_slli_epi16(positions[i], 15 - kSegmentBits), repeat16(kMaxInt16));
      const __m256i slope =
          _mm256_adds_epi16(linear[i], _mm256_mulhrs_epi16(quadratic[i], fraction));
      values[i] = _mm256_adds_epi16(values[i], _mm256_mulhrs_epi16(slope, fraction));
      const __m256i positive = _mm256_max_epi16(rescaled[i], _mm256_setzero_si256());
      values[i] = _mm256_adds_epi16(
          values[i], _mm256_mulhrs_epi16(_mm256_adds_epi16(positive, positive), ramp_));
      if (ending_.has_residual) values[i] = _mm256_adds_epi16(values[i], residual(residuals[i]));
      values[i] = _mm256_add_epi16(_mm256_mulhrs_epi16(values[i], gain_), zero_point_);
    }
    const __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(values[0], values[1]),
                                                      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store(_mm256_castsi256_si128(bytes), outputs[0]);
    store(_mm256_extracti128_si256(bytes, 1), outputs[1]);
  }

 private:
  [[nodiscard]] NPU_AVX2_INLINE __m256i shift(__m256i sums, int channel) const {
    sums = _mm256_srav_epi32(sums, load(&panel_.right_shift[channel]));
    if (!ending_.shifts_left) return sums;
    sums = _mm256_min_epi32(_mm256_max_epi32(sums, _mm256_set1_epi32(kMinInt16)),
                            _mm256_set1_epi32(kMaxInt16));
    return _mm256_sllv_epi32(sums, load(&panel_.left_shift[channel]));
  }

  /// The channels come out in the order 0-3, 8-11, 4-7, 12-15.
  [[nodiscard]] NPU_AVX2_INLINE __m256i rescale(const __m256i (&sums)[2]) const {
    return _mm256_mulhrs_epi16(_mm256_packs_epi32(shift(sums[0], 0), shift(sums[1], 8)),
                               multiplier_);
  }

  [[nodiscard]] NPU_AVX2_INLINE __m256i position(__m256i rescaled) const {
    return _mm256_max_epi16(_mm256_adds_epi16(rescaled, origin_), repeat16(kPositionBase));
  }

  NPU_AVX2_INLINE __m256i residual(const std::uint8_t* pixel) const {
    const __m256i values = _mm256_cvtepu8_epi16(
        _mm_shuffle_epi32(load_half(pixel + panel_.first_channel), 0b11'01'10'00));
    return _mm256_mulhrs_epi16(
        _mm256_slli_epi16(_mm256_sub_epi16(values, residual_zero_point_), kResidualBits),
        residual_multiplier_);
  }

  NPU_AVX2_INLINE void store(__m128i bytes, std::uint8_t* pixel) const {
    if (panel_.channels == kBlockChannels) [[likely]] {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(pixel + panel_.first_channel), bytes);
    } else {
      const __m128i copy = bytes;
      std::memcpy(pixel + panel_.first_channel, &copy, panel_.channels);
    }
  }

  ByteTables constant_;
  ByteTables linear_;
  ByteTables quadratic_;
  __m256i multiplier_;
  __m256i gain_;
  __m256i origin_;
  __m256i ramp_;
  __m256i zero_point_;
  __m256i residual_zero_point_;
  __m256i residual_multiplier_;
  const Ending& ending_;
  const Panel& panel_;
};

/// In assembly, because compilers reorder these instructions and then run out of registers.
NPU_AVX2_INLINE void add_step(__m256i (&sums)[2], const std::uint8_t* inputs, __m256i lower,
                              __m256i upper, __m256i ones) {
  __m256i values = repeat32(inputs);
  __m256i products;
  asm("vpmaddubsw %[lower], %[values], %[products]\n\t"
      "vpmaddubsw %[upper], %[values], %[values]\n\t"
      "vpmaddwd %[ones], %[products], %[products]\n\t"
      "vpmaddwd %[ones], %[values], %[values]\n\t"
      "vpaddd %[products], %[first], %[first]\n\t"
      "vpaddd %[values], %[second], %[second]"
      : [first] "+x"(sums[0]), [second] "+x"(sums[1]), [values] "+&x"(values),
        [products] "=&x"(products)
      : [lower] "x"(lower), [upper] "x"(upper), [ones] "x"(ones));
}

NPU_AVX2_INLINE __m256i multiply_eight(const std::uint8_t* inputs, __m256i weights) {
  return _mm256_madd_epi16(
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(inputs))), weights);
}

template <bool kDepthwise>
NPU_AVX2 void convolve_tiles(const Ending& ending, const Panel& panel, const Tiles& tiles) {
  const Finisher finisher(ending, panel);
  const __m256i ones = repeat16(1);
  std::uint8_t* const* addresses = tiles.addresses;
  for (int tile = 0; tile < tiles.count; ++tile, addresses += std::ptrdiff_t{2} * kPixels) {
    Sums sums;
#pragma GCC unroll 4
    for (auto& pixel : sums) {
      pixel[0] = load(panel.bias.data());
      pixel[1] = load(&panel.bias[8]);
    }
    const std::int8_t* weights = panel.weights;
    const std::int32_t* offset = tiles.offsets;
    for (const int steps : tiles.steps) {
      const std::uint8_t* pixels[kPixels];
#pragma GCC unroll 4
      for (auto& pixel : pixels) pixel = *addresses++ + panel.first_input_channel;
      const std::int32_t* end = offset + steps;
      do {
        const __m256i lower = load(weights);
        const __m256i upper = load(weights + sizeof lower);
        const std::ptrdiff_t at = *offset;
#pragma GCC unroll 4
        for (int i = 0; i < kPixels; ++i) {
          if constexpr (kDepthwise) {
            sums[i][0] = _mm256_add_epi32(sums[i][0], multiply_eight(pixels[i] + at, lower));
            sums[i][1] = _mm256_add_epi32(sums[i][1], multiply_eight(pixels[i] + at + 8, upper));
          } else {
            add_step(sums[i], pixels[i] + at, lower, upper, ones);
          }
        }
        weights += 2 * sizeof lower;
      } while (++offset != end);
    }
    finisher(sums[0], sums[1], addresses, addresses + kPixels);
    finisher(sums[2], sums[3], addresses + 2, addresses + kPixels + 2);
  }
}

void convolve(const Ending& ending, const Panel& panel, const Tiles& tiles) {
  (panel.depthwise ? convolve_tiles<true> : convolve_tiles<false>)(ending, panel, tiles);
}

NPU_AVX2_INLINE void add_wide(std::int64_t* sums, __m128i high, __m128i low) {
  const __m256i products = _mm256_add_epi64(_mm256_slli_epi64(_mm256_cvtepi32_epi64(high), 8),
                                            _mm256_cvtepi32_epi64(low));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(sums), _mm256_add_epi64(load(sums), products));
}

/// Four pixels and half a block at a time.
NPU_AVX2 void multiply_wide(const WideLayer& wide, const std::int16_t* windows,
                            const std::int16_t* weights, int pairs, std::int64_t* sums) {
  for (std::ptrdiff_t part = 0; part < 2 * kWidePixels / kPixels; ++part) {
    const std::int16_t* inputs = windows + part / 2 * kPixels * wide.window;
    const std::int16_t* next = weights + part % 2 * kBlockChannels;
    Sums bytes = {};
    for (int pair = 0; pair < pairs;
         ++pair, inputs += 2, next += std::ptrdiff_t{4} * kBlockChannels) {
      const __m256i high = load(next);
      const __m256i low = load(next + std::ptrdiff_t{2} * kBlockChannels);
#pragma GCC unroll 4
      for (int i = 0; i < kPixels; ++i) {
        const __m256i values = repeat32(inputs + i * wide.window);
        bytes[i][0] = _mm256_add_epi32(bytes[i][0], _mm256_madd_epi16(values, high));
        bytes[i][1] = _mm256_add_epi32(bytes[i][1], _mm256_madd_epi16(values, low));
        asm("" : "+x"(bytes[i][0]), "+x"(bytes[i][1]));  // Keeps the sums in their registers.
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      std::int64_t* pixel = sums + (part / 2 * kPixels + i) * wide.channels + part % 2 * 8;
      add_wide(pixel, _mm256_castsi256_si128(bytes[i][0]), _mm256_castsi256_si128(bytes[i][1]));
      add_wide(pixel + 4, _mm256_extracti128_si256(bytes[i][0], 1),
               _mm256_extracti128_si256(bytes[i][1], 1));
    }
  }
}

[[gnu::flatten]] NPU_AVX2 void convolve_wide(const WideLayer& wide, Scratch& scratch,
                                             std::int64_t first, int count) {
  convolve_wide_tile<multiply_wide>(wide, scratch, first, count);
}

/// Each sixteenth of the table is a shuffle, which gives 0 for the bytes that lie in another.
NPU_AVX2 void look_up(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
                      std::int64_t count) {
  std::int64_t i = 0;
  for (; i + 32 <= count; i += 32) {
    __m256i indices = load(input + i);
    __m256i values = _mm256_setzero_si256();
    for (int first = 0; first < 256; first += 16) {
      const __m256i part = _mm256_broadcastsi128_si256(load_half(table + first));
      values = _mm256_or_si256(
          values, _mm256_shuffle_epi8(part, _mm256_adds_epu8(indices, _mm256_set1_epi8(0x70))));
      indices = _mm256_sub_epi8(indices, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(output + i), values);
  }
  for (; i < count; ++i) output[i] = table[input[i]];
}

[[gnu::flatten]] NPU_AVX2 void compute_vector_rows(const Layer& layer, const Shape& shape,
                                                   const Memory& memory, Scratch& scratch,
                                                   std::int64_t first, std::int64_t end) {
  compute_rows(layer, shape, memory, scratch, first, end);
}

}  // namespace

constinit const InstructionSet kAvx2{
    .name = "avx2",
    .is_supported = []() -> bool { return __builtin_cpu_supports("avx2"); },
    .compute_rows = compute_vector_rows,
    .look_up = look_up,
    .convolve = convolve,
    .tile_pixels = kPixels,
    .panel_blocks = 1,
    .needs_safe_pairs = true,
    .convolve_wide = convolve_wide};

}  // namespace npu::cpu

// NOLINTEND(*-avoid-c-arrays)
