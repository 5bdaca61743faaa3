// The kernels for AVX-512 with VNNI. Only the functions that say so use it.
//
// The sums are in assembly, because with the intrinsics GCC copies every sum at every step.
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/kernels/avx512_ending.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"
#include "runtime/support/aligned_bytes.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx512 {
namespace {

constexpr int kTilePixels = 8;
constexpr int kPanelBlocks = kMaxPanelChannels / kBlockChannels;

template <bool kMedium, bool kDepthwise, int kBlocks>
class Tile {
 public:
  using Finisher = avx512::Finisher;
  static constexpr int kPixels = kTilePixels;
  static constexpr int kChannels = kBlocks * kBlockChannels;
  static constexpr bool kIsMedium = kMedium;
  static constexpr int kBundle = 1;

  NPU_AVX512 explicit Tile(const Panel& panel) {
#pragma GCC unroll 3
    for (int block = 0, channel = 0; block < kBlocks; ++block, channel += kBlockChannels) {
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) sums_[block][i] = _mm512_load_si512(&panel.bias[channel]);
    }
  }

  template <typename T>
  NPU_AVX512 void add(const std::array<const std::uint8_t*, kPixels>& pixels, std::ptrdiff_t at,
                      const std::int8_t* weights) {
    __m512i blocks[kBlocks];
#pragma GCC unroll 3
    for (int block = 0; block < kBlocks; ++block)
      blocks[block] = _mm512_load_si512(weights + sizeof(__m512i) * block);
#pragma GCC unroll 8
    for (int i = 0; i < kPixels; ++i) {
      const std::uint8_t* inputs = pixels[i] + at;
      __m512i values = read<T>(inputs);
#pragma GCC unroll 3
      for (int block = 0; block < kBlocks; ++block) {
        if (kDepthwise && block > 0) values = read<T>(inputs + sizeof(T) * kBlockChannels * block);
        if constexpr (kMedium || kDepthwise) {
          asm("vpdpwssd %2, %1, %0" : "+v"(sums_[block][i]) : "v"(values), "v"(blocks[block]));
        } else {
          asm("vpdpbusd %2, %1, %0" : "+v"(sums_[block][i]) : "v"(values), "v"(blocks[block]));
        }
      }
    }
  }

  NPU_AVX512 void finish(const Finisher& finisher, std::uint8_t* const* residuals,
                         std::uint8_t* const* outputs) const {
#pragma GCC unroll 3
    for (int block = 0; block < kBlocks; ++block) {
#pragma GCC unroll 2
      for (int i = 0; i < kPixels; i += 4) {
        const __m512i* sums = &sums_[block][i];
        const __m512i sorted[4] = {sort(sums[0]), sort(sums[1]), sort(sums[2]), sort(sums[3])};
        finisher.finish<kMedium>(sorted, block * kBlockChannels, residuals + i, outputs + i);
      }
    }
  }

 private:
  /// In a depthwise layer, both halves get the block's 16 words.
  template <typename T>
  NPU_AVX512_INLINE static __m512i read(const std::uint8_t* inputs) {
    if constexpr (sizeof(T) > 1) {
      return _mm512_srli_epi16(
          kDepthwise ? _mm512_broadcast_i64x4(load_half(inputs)) : repeat32(inputs), kDroppedBits);
    } else if constexpr (kDepthwise) {
      // Twice as fast as an extension across lanes.
      constexpr auto kZeros = static_cast<std::int64_t>(0x8000800080008000);
      const __m512i spread = _mm512_setr4_epi64(kZeros + 0x3000200010000, kZeros + 0x7000600050004,
                                                kZeros + 0xB000A00090008, kZeros + 0xF000E000D000C);
      return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_quarter(inputs)), spread);
    } else {
      return kMedium ? _mm512_and_epi32(repeat32(inputs), repeat16(0xFF)) : repeat32(inputs);
    }
  }

  /// Brings sums into the order of their channels.
  NPU_AVX512_INLINE static __m512i sort(__m512i sums) {
    const __m512i slots = _mm512_setr_epi32(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    return kDepthwise ? _mm512_permutexvar_epi32(slots, sums) : sums;
  }

  __m512i sums_[kBlocks][kPixels];
};

template <typename Kind>
[[gnu::flatten]] NPU_AVX512 void convolve_tiles(const Ending& ending, const Panel& panel,
                                                const Tiles& tiles) {
  loop_over_tiles<Kind>(ending, panel, tiles);
}

template <bool kMedium, bool kDepthwise>
constexpr std::array kByBlocks = {convolve_tiles<Tile<kMedium, kDepthwise, 1>>,
                                  convolve_tiles<Tile<kMedium, kDepthwise, 2>>,
                                  convolve_tiles<Tile<kMedium, kDepthwise, 3>>};

void convolve(const Ending& ending, const Panel& panel, const Tiles& tiles) {
  static constexpr std::array kKinds = {kByBlocks<false, false>, kByBlocks<false, true>,
                                        kByBlocks<true, false>, kByBlocks<true, true>};
  kKinds[kind_of(ending)][divide_up(panel.channels, kBlockChannels) - 1](ending, panel, tiles);
}

[[gnu::flatten]] NPU_AVX512 std::int64_t spin(int rounds) {
  return spin_tile<Tile<false, false, kPanelBlocks>>(rounds);
}

NPU_AVX512_INLINE void add_wide(std::int64_t* sums, __m256i high, __m256i low) {
  const __m512i products = _mm512_add_epi64(_mm512_slli_epi64(_mm512_cvtepi32_epi64(high), 8),
                                            _mm512_cvtepi32_epi64(low));
  _mm512_storeu_si512(sums, _mm512_add_epi64(_mm512_loadu_si512(sums), products));
}

[[gnu::noinline]] NPU_AVX512 void multiply_wide(const WideStrides& wide,
                                                const std::int16_t* windows,
                                                const std::int16_t* weights, int pairs,
                                                std::int64_t* sums) {
  __m512i highs[kWidePixels];
  __m512i lows[kWidePixels];
#pragma GCC unroll 8
  for (int i = 0; i < kWidePixels; ++i) highs[i] = lows[i] = _mm512_setzero_si512();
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

template <auto kFunction>
struct Compiled;
template <typename... Arguments, void (*kFunction)(Arguments...)>
struct Compiled<kFunction> {
  [[gnu::flatten]] NPU_AVX512 static void call(Arguments... arguments) { kFunction(arguments...); }
};

bool is_supported() {
  return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
}

constexpr VectorKernels kVectors{
    convolve,
    kTilePixels,
    kPanelBlocks,
    Product::kWhole,
    [](auto... arguments) { kAvx2.vectors->look_up(arguments...); },
    [](const std::uint8_t* data, const Tap& row, const Columns& columns, std::uint8_t* samples) {
      kAvx2.vectors->resize_row(data, row, columns, samples);
    },
    spin};

}  // namespace
}  // namespace npu::cpu::avx512

constinit const npu::cpu::InstructionSet npu::cpu::kAvx512Vnni{
    "avx512vnni", avx512::is_supported,
    compile_plain_kernels<avx512::Compiled, avx512::multiply_wide>(), &avx512::kVectors};

// NOLINTEND(*-avoid-c-arrays)
