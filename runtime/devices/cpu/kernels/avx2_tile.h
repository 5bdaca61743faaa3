// A narrow or medium convolution in AVX2, without and with VNNI.
//
// The sums are in assembly, because compilers reorder the intrinsics and then run out of registers.
#pragma once

#include "runtime/devices/cpu/kernels/avx2_epilogue.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {

/// How VNNI's instructions are encoded. AVX-512's encoding lets tests run the AVX-VNNI kernels on a
/// processor that has only that one.
enum class Dots : std::uint8_t { kNone, kVex, kEvex };

/// Adds to each sum the products of two words with their weights.
template <Dots kDots>
NPU_AVX2_INLINE void add_words(__m256i& sums, __m256i words, __m256i weights) {
  if constexpr (kDots == Dots::kVex) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(words), "x"(weights));
  } else if constexpr (kDots == Dots::kEvex) {
    asm("%{evex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(words), "x"(weights));
  } else {
    __m256i products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(products)
        : "x"(words), "x"(weights));
  }
}

template <Dots kDots, bool kMedium, bool kDepthwise>
class Tile {
 public:
  static constexpr bool kVnni = kDots != Dots::kNone;
  using VectorEpilogue = avx2::VectorEpilogue;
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
        const __m256i words = sizeof(T) == 1 ? _mm256_cvtepu8_epi16(load_half(inputs))
                                             : _mm256_srli_epi16(load(inputs), kDroppedBits);
        add_words<kDots>(sums_[i][0], words, lower);
        add_words<kDots>(sums_[i][1], words, upper);
      } else if constexpr (kMedium) {
        const __m256i words = sizeof(T) == 1 ? _mm256_and_si256(repeat32(inputs), repeat16(0xFF))
                                             : _mm256_srli_epi16(repeat32(inputs), kDroppedBits);
        add_words<kDots>(sums_[i][0], words, lower);
        add_words<kDots>(sums_[i][1], words, upper);
      } else {
        const __m256i bytes = repeat32(inputs);
        add_bytes(sums_[i][0], bytes, lower);
        add_bytes(sums_[i][1], bytes, upper);
      }
    }
  }

  /// Two steps' products are added in 16 bits, which spares a quarter of the multiplications.
  template <typename T>
  NPU_AVX2 void add_bundle(const Pixels& pixels, const std::int32_t* offsets,
                           const std::int8_t* weights) {
    static constexpr __m256i kOnes = {0x1000100010001, 0x1000100010001, 0x1000100010001,
                                      0x1000100010001};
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

  NPU_AVX2 void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
                       std::uint8_t* const* outputs) const {
#pragma GCC unroll 3
    for (int i = 0; i < kPixels; i += 2) {
      __m256i sorted[2][2];
      sort(sums_[i], sorted[0]);
      sort(sums_[i + 1], sorted[1]);
      vector_epilogue.finish<kMedium>(sorted[0], sorted[1], residuals + i, outputs + i);
    }
  }

 private:
  /// Brings sums into the order of their channels.
  NPU_AVX2_INLINE static void sort(const __m256i* sums, __m256i* sorted) {
    const __m256i low = _mm256_unpacklo_epi32(sums[0], sums[1]);
    const __m256i high = _mm256_unpackhi_epi32(sums[0], sums[1]);
    sorted[0] = kDepthwise ? _mm256_permute2x128_si256(low, high, 0x20) : sums[0];
    sorted[1] = kDepthwise ? _mm256_permute2x128_si256(low, high, 0x31) : sums[1];
  }

  NPU_AVX2_INLINE static void add_bytes(__m256i& sums, __m256i bytes, __m256i weights) {
    if constexpr (kDots == Dots::kVex) {
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(bytes), "x"(weights));
    } else if constexpr (kDots == Dots::kEvex) {
      asm("%{evex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(bytes), "x"(weights));
    } else {
      add_words<kDots>(sums, _mm256_maddubs_epi16(bytes, weights), repeat16(1));
    }
  }

  __m256i sums_[kPixels][2];
};

template <typename Kind>
[[gnu::flatten]] NPU_AVX2 void convolve_tiles(const Epilogue& epilogue, const Panel& panel,
                                              const Tiles& tiles) {
  loop_over_tiles<Kind>(epilogue, panel, tiles);
}

template <Dots kDots>
void convolve(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  static constexpr std::array kKinds = {
      convolve_tiles<Tile<kDots, false, false>>, convolve_tiles<Tile<kDots, false, true>>,
      convolve_tiles<Tile<kDots, true, false>>, convolve_tiles<Tile<kDots, true, true>>};
  kKinds[kind_of(epilogue)](epilogue, panel, tiles);
}

}  // namespace npu::cpu::avx2

// NOLINTEND(*-avoid-c-arrays)
