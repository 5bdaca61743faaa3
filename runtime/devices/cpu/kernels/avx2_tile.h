// A narrow or medium convolution in AVX2, without and with VNNI.
//
// The sums are in assembly, because compilers reorder the intrinsics and then run out of registers.
#pragma once

#include "runtime/devices/cpu/kernels/avx2_depthwise.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

template <Dots kDots, bool kMedium, bool kDepthwise>
class Tile {
 public:
  static constexpr bool kVnni = kDots != Dots::kNone;
  static constexpr int kPixels = kVnni ? 6 : 4;
  static constexpr int kChannels = kBlockChannels;
  static constexpr std::ptrdiff_t kStepSize = std::ptrdiff_t{kStepBytes} * kChannels;
  static constexpr bool kIsMedium = kMedium;
  static constexpr int kBundle = kVnni || kMedium || kDepthwise ? 1 : 2;
  using Pixels = std::array<const std::uint8_t*, kPixels>;

  NPU_AVX2 explicit Tile(const Panel& panel) {
#pragma GCC unroll 6
    for (auto& pixel : sums_) {
      pixel[0] = load(panel.bias.data());
      pixel[1] = load(&panel.bias[8]);
    }
  }

  template <typename T>
  NPU_AVX2 void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    const __m256i lower = load(weights);
    const __m256i upper = load(weights + sizeof lower);
#pragma GCC unroll 6
    for (int i = 0; i < kPixels; ++i) {
      const std::uint8_t* inputs = pixels[i] + at;
      if constexpr (kDepthwise) {
        add_words<kDots>(sums_[i][0], sums_[i][1], load_inputs<T>(inputs), lower, upper);
      } else if constexpr (kMedium) {
        const __m256i words = sizeof(T) == 1 ? _mm256_and_si256(repeat32(inputs), repeat16(0xFF))
                                             : _mm256_srli_epi16(repeat32(inputs), kDroppedBits);
        add_words<kDots>(sums_[i][0], sums_[i][1], words, lower, upper);
      } else {
        add_bytes(sums_[i], repeat32(inputs), lower, upper);
      }
    }
  }

  /// Two steps' products are added in 16 bits, which spares a quarter of the multiplications.
  template <typename T>
  NPU_AVX2 void add_bundle(const Pixels& pixels, const std::int32_t* offsets,
                           const std::int8_t* weights) {
    const __m256i parts[4] = {load(weights), load(weights + 32), load(weights + 64),
                              load(weights + 96)};
    const std::ptrdiff_t first_at = offsets[0];
    const std::ptrdiff_t second_at = offsets[1];
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      __m256i first = repeat32(pixels[i] + first_at);
      __m256i second = repeat32(pixels[i] + second_at);
      __m256i lower;
      __m256i other;
      asm("vpmaddubsw %[w0], %[first], %[lower]\n\t"
          "vpmaddubsw %[w2], %[second], %[other]\n\t"
          "vpmaddubsw %[w1], %[first], %[first]\n\t"
          "vpmaddubsw %[w3], %[second], %[second]\n\t"
          "vpaddw %[other], %[lower], %[lower]\n\t"
          "vpaddw %[second], %[first], %[first]\n\t"
          "vpmaddwd %[ones], %[lower], %[lower]\n\t"
          "vpmaddwd %[ones], %[first], %[first]\n\t"
          "vpaddd %[lower], %[lower_sums], %[lower_sums]\n\t"
          "vpaddd %[first], %[upper_sums], %[upper_sums]"
          : [lower_sums] "+x"(sums_[i][0]), [upper_sums] "+x"(sums_[i][1]), [first] "+&x"(first),
            [second] "+&x"(second), [lower] "=&x"(lower), [other] "=&x"(other)
          : [w0] "x"(parts[0]), [w1] "x"(parts[1]), [w2] "x"(parts[2]), [w3] "x"(parts[3]),
            [ones] "m"(kOnes));
    }
  }

  [[nodiscard]] NPU_AVX2_INLINE Sums sums_of(int pixel) const {
    const __m256i* sums = sums_[pixel];
    return kDepthwise ? merge_parities(sums[0], sums[1]) : Sums{sums[0], sums[1]};
  }

 private:
  /// They stay in memory, since the sums and the weights need every register.
  static constexpr __m256i kOnes = {0x1000100010001, 0x1000100010001, 0x1000100010001,
                                    0x1000100010001};

  NPU_AVX2_INLINE static void add_bytes(__m256i (&sums)[2], __m256i bytes, __m256i lower,
                                        __m256i upper) {
    if constexpr (kDots == Dots::kVex) {
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums[0]) : "x"(bytes), "x"(lower));
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums[1]) : "x"(bytes), "x"(upper));
    } else if constexpr (kDots == Dots::kEvex) {
      asm("%{evex%} vpdpbusd %2, %1, %0" : "+x"(sums[0]) : "x"(bytes), "x"(lower));
      asm("%{evex%} vpdpbusd %2, %1, %0" : "+x"(sums[1]) : "x"(bytes), "x"(upper));
    } else {
      __m256i other;
      asm("vpmaddubsw %[lower], %[bytes], %[other]\n\t"
          "vpmaddubsw %[upper], %[bytes], %[bytes]\n\t"
          "vpmaddwd %[ones], %[other], %[other]\n\t"
          "vpmaddwd %[ones], %[bytes], %[bytes]\n\t"
          "vpaddd %[other], %[lower_sums], %[lower_sums]\n\t"
          "vpaddd %[bytes], %[upper_sums], %[upper_sums]"
          : [lower_sums] "+x"(sums[0]), [upper_sums] "+x"(sums[1]), [bytes] "+&x"(bytes),
            [other] "=&x"(other)
          : [lower] "x"(lower), [upper] "x"(upper), [ones] "m"(kOnes));
    }
  }

  __m256i sums_[kPixels][2];
};

/// A dense narrow tile without VNNI, for a panel of at most eight channels.
class HalfTile {
 public:
  using Whole = Tile<Dots::kNone, false, false>;
  static constexpr int kPixels = Whole::kPixels;
  static constexpr std::ptrdiff_t kStepSize = Whole::kStepSize;
  static constexpr bool kIsMedium = false;
  static constexpr int kBundle = Whole::kBundle;

  NPU_AVX2 explicit HalfTile(const Panel& panel) {
    for (__m256i& sums : sums_) sums = load_first_eight(panel.bias.data());
  }

  template <typename T>
  NPU_AVX2 void add(const Whole::Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    const __m256i bytes = load_first_eight(weights);
    for (int i = 0; i < kPixels; ++i)
      add_pairs(i, _mm256_maddubs_epi16(repeat32(pixels[i] + at), bytes));
  }

  template <typename T>
  NPU_AVX2 void add_bundle(const Whole::Pixels& pixels, const std::int32_t* offsets,
                           const std::int8_t* weights) {
    const __m256i first = load_first_eight(weights);
    const __m256i second = load_first_eight(weights + kStepSize);
    for (int i = 0; i < kPixels; ++i) {
      add_pairs(i,
                _mm256_add_epi16(_mm256_maddubs_epi16(repeat32(pixels[i] + offsets[0]), first),
                                 _mm256_maddubs_epi16(repeat32(pixels[i] + offsets[1]), second)));
    }
  }

  [[nodiscard]] NPU_AVX2_INLINE Sums sums_of(int pixel) const {
    return spread_first_eight(sums_[pixel]);
  }

 private:
  NPU_AVX2_INLINE void add_pairs(int pixel, __m256i pairs) {
    sums_[pixel] = _mm256_add_epi32(sums_[pixel], _mm256_madd_epi16(pairs, repeat16(1)));
  }

  __m256i sums_[kPixels];
};

template <typename Kind>
[[gnu::flatten, gnu::noinline]] NPU_AVX2 void sum_tiles(const Panel& panel, const Tiles& tiles,
                                                        std::uint8_t* const* inputs, int pixels,
                                                        __m256i* values) {
  const Narrowing narrow(panel);
  for (const __m256i* end = values + pixels; values < end; inputs += Kind::kPixels) {
    Kind sums(panel);
    add_windows(sums, panel, tiles.in_patches, inputs, tiles.stride);
#pragma GCC unroll 6
    for (int i = 0; i < Kind::kPixels; ++i) *values++ = narrow(sums.sums_of(i));
  }
}

template <typename Kind>
NPU_AVX2 void convolve_tiles(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  compute_in_strips(epilogue, panel, tiles,
                    [&](auto... arguments) { sum_tiles<Kind>(panel, tiles, arguments...); });
}

template <Dots kDots>
void convolve(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  if (epilogue.is_depthwise && epilogue.is_3x3) {
    const bool has_bytes = panel.input_steps[0].element_size == 1;
    (has_bytes ? slide_windows<std::uint8_t> : slide_windows<std::uint16_t>)(epilogue, panel,
                                                                             tiles);
    return;
  }
  if (kDots == Dots::kNone && kind_of(epilogue) == 0 && panel.channels <= kBlockChannels / 2) {
    convolve_tiles<HalfTile>(epilogue, panel, tiles);
    return;
  }
  static constexpr std::array kKinds = {
      convolve_tiles<Tile<kDots, false, false>>, convolve_tiles<Tile<kDots, false, true>>,
      convolve_tiles<Tile<kDots, true, false>>, convolve_tiles<Tile<kDots, true, true>>};
  kKinds[kind_of(epilogue)](epilogue, panel, tiles);
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
