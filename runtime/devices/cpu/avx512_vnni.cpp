// The kernels for AVX-512 with VNNI. Only the functions that say so use it.

// GCC 12 takes the intrinsics' own "undefined" vectors for a mistake.
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include <cstring>

#include "runtime/arithmetic/reference.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"

#define NPU_AVX512 [[gnu::target("avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")]]
#define NPU_AVX512_INLINE [[gnu::always_inline]] NPU_AVX512 inline

// Vectors lose their alignment attribute inside std::array.
// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu {
namespace {

constexpr int kPixels = 8;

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
  return _mm512_broadcast_i64x4(
      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(values.data())));
}

NPU_AVX512_INLINE __m512i load_packed(const Panel::Packed& values, std::size_t channel) {
  return _mm512_load_si512(&values[2 * channel]);
}

/// Swaps, between four pixels of 16 bytes, the roles of the pixel and of the quad of channels.
NPU_AVX512_INLINE __m512i transpose_quads(__m512i bytes) {
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}

/// finish(), for four pixels of a block at a time.
class Finisher {
 public:
  NPU_AVX512 Finisher(const Ending& ending, const Panel& panel)
      : constant_(load_twice(ending.curve.constant)),
        linear_(load_twice(ending.curve.linear)),
        quadratic_(load_twice(ending.curve.quadratic)),
        origin_(repeat16(ending.curve.origin + kPositionBase)),
        ramp_(repeat16(ending.curve.ramp)),
        zero_point_(repeat16(ending.zero_point)),
        residual_zero_point_(repeat16(ending.residual_zero_point)),
        residual_multiplier_(repeat16(ending.residual_multiplier)),
        panel_(panel),
        first_channel_(panel.first_channel),
        channels_(panel.channels),
        shifts_left_(ending.shifts_left),
        has_residual_(ending.has_residual) {}

  /// `channel` is the block's first, within the panel.
  NPU_AVX512_INLINE void operator()(const __m512i* sums, int channel,
                                    std::uint8_t* const* residuals,
                                    std::uint8_t* const* outputs) const {
    const std::ptrdiff_t at = first_channel_ + channel;
    __m512i first = evaluate(sums[0], sums[1], channel);
    __m512i second = evaluate(sums[2], sums[3], channel);
    if (has_residual_) {
      __m512i bytes = _mm512_castsi128_si512(load_quarter(residuals[0] + at));
      bytes = _mm512_inserti32x4(bytes, load_quarter(residuals[1] + at), 1);
      bytes = _mm512_inserti32x4(bytes, load_quarter(residuals[2] + at), 2);
      bytes = transpose_quads(_mm512_inserti32x4(bytes, load_quarter(residuals[3] + at), 3));
      first = add_residual(first, _mm512_unpacklo_epi8(bytes, _mm512_setzero_si512()));
      second = add_residual(second, _mm512_unpackhi_epi8(bytes, _mm512_setzero_si512()));
    }
    const __m512i gain = load_packed(panel_.gain, channel);
    const __m512i bytes =
        transpose_quads(_mm512_packus_epi16(narrow(first, gain), narrow(second, gain)));
    const __m128i pixels[4] = {_mm512_castsi512_si128(bytes), _mm512_extracti32x4_epi32(bytes, 1),
                               _mm512_extracti32x4_epi32(bytes, 2),
                               _mm512_extracti32x4_epi32(bytes, 3)};
    if (channels_ - channel >= kBlockChannels) [[likely]] {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        _mm_storeu_si128(reinterpret_cast<__m128i*>(outputs[i] + at), pixels[i]);
      }
    } else {
      const auto mask = static_cast<__mmask16>((1U << (channels_ - channel)) - 1);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) _mm_mask_storeu_epi8(outputs[i] + at, mask, pixels[i]);
    }
  }

 private:
  [[nodiscard]] NPU_AVX512_INLINE __m512i shift(__m512i sums, int channel) const {
    sums = _mm512_srav_epi32(sums, _mm512_load_si512(&panel_.right_shift[channel]));
    if (!shifts_left_) [[likely]] {
      return sums;
    }
    sums = _mm512_min_epi32(_mm512_max_epi32(sums, _mm512_set1_epi32(kMinInt16)),
                            _mm512_set1_epi32(kMaxInt16));
    return _mm512_sllv_epi32(sums, _mm512_load_si512(&panel_.left_shift[channel]));
  }

  /// Gives quads of channels of the two pixels in turn.
  [[nodiscard]] NPU_AVX512_INLINE __m512i evaluate(__m512i first, __m512i second,
                                                   int channel) const {
    const __m512i rescaled =
        _mm512_mulhrs_epi16(_mm512_packs_epi32(shift(first, channel), shift(second, channel)),
                            load_packed(panel_.multiplier, channel));
    const __m512i position =
        _mm512_max_epi16(_mm512_adds_epi16(rescaled, origin_), repeat16(kPositionBase));
    const __m512i segment = _mm512_srli_epi16(position, kSegmentBits);
    const __m512i fraction =
        _mm512_and_si512(_mm512_slli_epi16(position, 15 - kSegmentBits), repeat16(kMaxInt16));
    const __m512i slope = _mm512_adds_epi16(
        _mm512_permutexvar_epi16(segment, linear_),
        _mm512_mulhrs_epi16(_mm512_permutexvar_epi16(segment, quadratic_), fraction));
    const __m512i bend = _mm512_adds_epi16(_mm512_permutexvar_epi16(segment, constant_),
                                           _mm512_mulhrs_epi16(slope, fraction));
    const __m512i positive = _mm512_max_epi16(rescaled, _mm512_setzero_si512());
    return _mm512_adds_epi16(bend,
                             _mm512_mulhrs_epi16(_mm512_adds_epi16(positive, positive), ramp_));
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i add_residual(__m512i values, __m512i residual) const {
    const __m512i centred = _mm512_sub_epi16(residual, residual_zero_point_);
    return _mm512_adds_epi16(values, _mm512_mulhrs_epi16(_mm512_slli_epi16(centred, kResidualBits),
                                                         residual_multiplier_));
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i narrow(__m512i values, __m512i gain) const {
    return _mm512_add_epi16(_mm512_mulhrs_epi16(values, gain), zero_point_);
  }

  __m512i constant_;
  __m512i linear_;
  __m512i quadratic_;
  __m512i origin_;
  __m512i ramp_;
  __m512i zero_point_;
  __m512i residual_zero_point_;
  __m512i residual_multiplier_;
  const Panel& panel_;
  int first_channel_;
  int channels_;
  bool shifts_left_;
  bool has_residual_;
};

/// In assembly, because with the intrinsics GCC copies every sum at every step.
template <bool kDepthwise, int kBlocks>
NPU_AVX512_INLINE void add_step(__m512i (&sums)[kBlocks][kPixels], int pixel,
                                const std::uint8_t* inputs, const __m512i (&weights)[kBlocks]) {
  const __m512i quads = repeat32(inputs);
#pragma GCC unroll 3
  for (int block = 0; block < kBlocks; ++block, inputs += kBlockChannels) {
    if constexpr (kDepthwise) {
      asm("vpdpwssd %2, %1, %0"
          : "+v"(sums[block][pixel])
          : "v"(_mm512_cvtepu8_epi32(load_quarter(inputs))), "v"(weights[block]));
    } else {
      asm("vpdpbusd %2, %1, %0" : "+v"(sums[block][pixel]) : "v"(quads), "v"(weights[block]));
    }
  }
}

template <bool kDepthwise, int kBlocks>
NPU_AVX512 void convolve_tiles(const Ending& ending, const Panel& panel, const Tiles& tiles) {
  const Finisher finisher(ending, panel);
  std::uint8_t* const* addresses = tiles.addresses;
  for (int tile = 0; tile < tiles.count; ++tile, addresses += std::ptrdiff_t{2} * kPixels) {
    __m512i sums[kBlocks][kPixels];
#pragma GCC unroll 3
    for (int block = 0, channel = 0; block < kBlocks; ++block, channel += kBlockChannels) {
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) sums[block][i] = _mm512_load_si512(&panel.bias[channel]);
    }
    const std::int8_t* next_weights = panel.weights;
    const std::int32_t* offset = tiles.offsets;
    for (const int steps : tiles.steps) {
      const std::uint8_t* pixels[kPixels];
#pragma GCC unroll 8
      for (auto& pixel : pixels) pixel = *addresses++ + panel.first_input_channel;
      const std::int32_t* end = offset + steps;
      do {
        __m512i weights[kBlocks];
#pragma GCC unroll 3
        for (auto& block : weights) {
          block = _mm512_load_si512(next_weights);
          next_weights += sizeof block;
        }
        const std::ptrdiff_t at = *offset;
#pragma GCC unroll 8
        for (int i = 0; i < kPixels; ++i) add_step<kDepthwise>(sums, i, pixels[i] + at, weights);
      } while (++offset != end);
    }
#pragma GCC unroll 3
    for (int block = 0; block < kBlocks; ++block) {
#pragma GCC unroll 2
      for (int i = 0; i < kPixels; i += 4) {
        finisher(&sums[block][i], block * kBlockChannels, addresses + i, addresses + kPixels + i);
      }
    }
  }
}

void convolve(const Ending& ending, const Panel& panel, const Tiles& tiles) {
  constexpr std::array kDense = {convolve_tiles<false, 1>, convolve_tiles<false, 2>,
                                 convolve_tiles<false, 3>};
  constexpr std::array kDepthwise = {convolve_tiles<true, 1>, convolve_tiles<true, 2>,
                                     convolve_tiles<true, 3>};
  (panel.depthwise ? kDepthwise : kDense)[divide_up(panel.channels, kBlockChannels) - 1](
      ending, panel, tiles);
}

NPU_AVX512_INLINE void add_wide(std::int64_t* sums, __m256i high, __m256i low) {
  const __m512i products = _mm512_add_epi64(_mm512_slli_epi64(_mm512_cvtepi32_epi64(high), 8),
                                            _mm512_cvtepi32_epi64(low));
  _mm512_storeu_si512(sums, _mm512_add_epi64(_mm512_loadu_si512(sums), products));
}

NPU_AVX512 void multiply_wide(const WideLayer& wide, const std::int16_t* windows,
                              const std::int16_t* weights, int pairs, std::int64_t* sums) {
  __m512i highs[kWidePixels] = {};
  __m512i lows[kWidePixels] = {};
  for (int pair = 0; pair < pairs;
       ++pair, windows += 2, weights += std::ptrdiff_t{4} * kBlockChannels) {
    const __m512i high = _mm512_load_si512(weights);
    const __m512i low = _mm512_load_si512(weights + std::ptrdiff_t{2} * kBlockChannels);
#pragma GCC unroll 8
    for (int i = 0; i < kWidePixels; ++i) {
      const __m512i values = repeat32(windows + i * wide.window);
      asm("vpdpwssd %2, %1, %0" : "+v"(highs[i]) : "v"(values), "v"(high));
      asm("vpdpwssd %2, %1, %0" : "+v"(lows[i]) : "v"(values), "v"(low));
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kWidePixels; ++i, sums += wide.channels) {
    add_wide(sums, _mm512_castsi512_si256(highs[i]), _mm512_castsi512_si256(lows[i]));
    add_wide(sums + 8, _mm512_extracti64x4_epi64(highs[i], 1),
             _mm512_extracti64x4_epi64(lows[i], 1));
  }
}

[[gnu::flatten]] NPU_AVX512 void convolve_wide(const WideLayer& wide, Scratch& scratch,
                                               std::int64_t first, int count) {
  convolve_wide_tile<multiply_wide>(wide, scratch, first, count);
}

void look_up(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
             std::int64_t count) {
  kAvx2.look_up(table, input, output, count);
}

[[gnu::flatten]] NPU_AVX512 void compute_vector_rows(const Layer& layer, const Shape& shape,
                                                     const Memory& memory, Scratch& scratch,
                                                     std::int64_t first, std::int64_t end) {
  compute_rows(layer, shape, memory, scratch, first, end);
}

bool is_supported() {
  return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
}

}  // namespace

constinit const InstructionSet kAvx512Vnni{.name = "avx512vnni",
                                           .is_supported = is_supported,
                                           .compute_rows = compute_vector_rows,
                                           .look_up = look_up,
                                           .convolve = convolve,
                                           .tile_pixels = kPixels,
                                           .panel_blocks = kMaxPanelChannels / kBlockChannels,
                                           .convolve_wide = convolve_wide};

}  // namespace npu::cpu

// NOLINTEND(*-avoid-c-arrays)
