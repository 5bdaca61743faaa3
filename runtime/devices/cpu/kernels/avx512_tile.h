// A narrow or medium convolution in AVX-512 with VNNI.
//
// The sums are in assembly, because with the intrinsics GCC copies every sum at every step.
#pragma once

#include "runtime/devices/cpu/kernels/avx512_epilogue.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx512 {

inline constexpr int kTilePixels = 8;
using Pixels = std::array<const std::uint8_t*, kTilePixels>;

NPU_AVX512_INLINE void add_words(__m512i& sums, __m512i words, __m512i weights) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(words), "v"(weights));
}

NPU_AVX512_INLINE void add_bytes(__m512i& sums, __m512i bytes, __m512i weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(bytes), "v"(weights));
}

template <bool kMedium, int kBlocks>
struct TileShape {
  using VectorEpilogue = avx512::VectorEpilogue;
  static constexpr int kPixels = kTilePixels;
  static constexpr int kChannels = kBlocks * kBlockChannels;
  static constexpr std::ptrdiff_t kStepSize = std::ptrdiff_t{kStepBytes} * kChannels;
  static constexpr bool kIsMedium = kMedium;
  static constexpr int kBundle = 1;
};

/// A tile's sums_of() gives a block's sums for one pixel, in the order of their channels.
template <typename Tile>
NPU_AVX512_INLINE void finish_tile(const Tile& tile, const VectorEpilogue& vector_epilogue,
                                   std::uint8_t* const* residuals, std::uint8_t* const* outputs) {
#pragma GCC unroll 3
  for (int block = 0; block < Tile::kChannels / kBlockChannels; ++block) {
#pragma GCC unroll 2
    for (int i = 0; i < kTilePixels; i += 4) {
      const __m512i four[4] = {tile.sums_of(block, i), tile.sums_of(block, i + 1),
                               tile.sums_of(block, i + 2), tile.sums_of(block, i + 3)};
      vector_epilogue.finish<Tile::kIsMedium>(four, block * kBlockChannels, residuals + i,
                                              outputs + i);
    }
  }
}

template <bool kMedium, int kBlocks>
class DenseTile : public TileShape<kMedium, kBlocks> {
 public:
  NPU_AVX512 explicit DenseTile(const Panel& panel) {
#pragma GCC unroll 3
    for (int block = 0, channel = 0; block < kBlocks; ++block, channel += kBlockChannels) {
#pragma GCC unroll 8
      for (__m512i& sums : sums_[block]) sums = _mm512_load_si512(&panel.bias[channel]);
    }
  }

  template <typename T>
  NPU_AVX512 void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    __m512i blocks[kBlocks];
#pragma GCC unroll 3
    for (int block = 0; block < kBlocks; ++block)
      blocks[block] = _mm512_load_si512(weights + sizeof(__m512i) * block);
#pragma GCC unroll 8
    for (int i = 0; i < kTilePixels; ++i) {
      const __m512i values = read<T>(pixels[i] + at);
#pragma GCC unroll 3
      for (int block = 0; block < kBlocks; ++block) {
        if constexpr (kMedium) {
          add_words(sums_[block][i], values, blocks[block]);
        } else {
          add_bytes(sums_[block][i], values, blocks[block]);
        }
      }
    }
  }

  NPU_AVX512 void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
                         std::uint8_t* const* outputs) const {
    finish_tile(*this, vector_epilogue, residuals, outputs);
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i sums_of(int block, int pixel) const {
    return sums_[block][pixel];
  }

 private:
  template <typename T>
  NPU_AVX512_INLINE static __m512i read(const std::uint8_t* inputs) {
    if constexpr (sizeof(T) > 1) return _mm512_srli_epi16(repeat32(inputs), kDroppedBits);
    return kMedium ? _mm512_and_epi32(repeat32(inputs), repeat16(0xFF)) : repeat32(inputs);
  }

  __m512i sums_[kBlocks][kTilePixels];
};

/// A vector of inputs has two halves of 16 channels: two blocks of one pixel or, of a block that is
/// left over, two pixels. Their even channels are summed in one vector, and the odd ones in
/// another.
template <bool kMedium, int kBlocks>
class DepthwiseTile : public TileShape<kMedium, kBlocks> {
 public:
  NPU_AVX512 explicit DepthwiseTile(const Panel& panel) {
    const auto* bias = reinterpret_cast<const std::int8_t*>(panel.bias.data());
#pragma GCC unroll 12
    for (int i = 0; i < kVectors; ++i) sums_[i] = load_by_parity(bias, i);
  }

  template <typename T>
  NPU_AVX512 void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    if constexpr (kPaired > 0) {
      const Parities paired = load_by_parity(weights, 0);
#pragma GCC unroll 8
      for (int i = 0; i < kPaired; ++i) sums_[i].add(read<T>(pixels[i] + at), paired);
    }
    if constexpr (kVectors > kPaired) {
      const Parities last = load_by_parity(weights, kPaired);
      at += sizeof(T) * kBlockChannels * (kBlocks - 1);
#pragma GCC unroll 4
      for (int i = 0; i < kTilePixels; i += 2)
        sums_[kPaired + i / 2].add(read<T>(pixels[i] + at, pixels[i + 1] + at), last);
    }
  }

  NPU_AVX512 void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
                         std::uint8_t* const* outputs) const {
    finish_tile(*this, vector_epilogue, residuals, outputs);
  }

  [[nodiscard]] NPU_AVX512_INLINE __m512i sums_of(int block, int pixel) const {
    const bool is_paired = kPaired > 0 && block < 2;
    const Parities& sums = sums_[is_paired ? pixel : kPaired + pixel / 2];
    const __m512i slots = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const int half = is_paired ? block : pixel % 2;
    return _mm512_permutex2var_epi32(
        sums.even, _mm512_add_epi32(slots, _mm512_set1_epi32(8 * half)), sums.odd);
  }

 private:
  static constexpr int kVectors = kBlocks * kTilePixels / 2;
  static constexpr int kPaired = kBlocks > 1 ? kTilePixels : 0;  ///< Vectors holding two blocks.

  struct Parities {
    __m512i even;
    __m512i odd;

    NPU_AVX512_INLINE void add(__m512i words, const Parities& weights) {
      add_words(even, words, weights.even);
      add_words(odd, words, weights.odd);
    }
  };

  /// The biases, or a step's weights, for one of the vectors.
  NPU_AVX512_INLINE static Parities load_by_parity(const std::int8_t* blocks, int vector) {
    const __m512i last =
        _mm512_load_si512(blocks + sizeof(__m512i) * (vector < kPaired ? 1 : kBlocks - 1));
    const __m512i first = vector < kPaired ? _mm512_load_si512(blocks) : last;
    return {_mm512_shuffle_i64x2(first, last, 0x44), _mm512_shuffle_i64x2(first, last, 0xEE)};
  }

  template <typename T>
  NPU_AVX512_INLINE static __m512i read(const std::uint8_t* inputs) {
    return sizeof(T) > 1 ? _mm512_srli_epi16(_mm512_loadu_si512(inputs), kDroppedBits)
                         : _mm512_cvtepu8_epi16(load_half(inputs));
  }

  template <typename T>
  NPU_AVX512_INLINE static __m512i read(const std::uint8_t* first, const std::uint8_t* second) {
    if constexpr (sizeof(T) == 1)
      return _mm512_cvtepu8_epi16(_mm256_set_m128i(load_quarter(second), load_quarter(first)));
    return _mm512_srli_epi16(
        _mm512_inserti64x4(_mm512_castsi256_si512(load_half(first)), load_half(second), 1),
        kDroppedBits);
  }

  Parities sums_[kVectors];
};

}  // namespace npu::cpu::avx512

// NOLINTEND(*-avoid-c-arrays)
