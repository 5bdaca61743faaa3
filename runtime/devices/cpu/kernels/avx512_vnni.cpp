// The kernels for AVX-512 with VNNI, without and with AMX. Only functions marked NPU_AVX512 use
// those instructions.
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/kernels/amx.h"
#include "runtime/devices/cpu/kernels/avx512_depthwise.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"
#include "runtime/support/rounding.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx512 {
namespace {

constexpr int kPanelBlocks = kMaxPanelChannels / kBlockChannels;

template <typename Kind>
[[gnu::flatten]] NPU_AVX512 void convolve_tiles(const Epilogue& epilogue, const Panel& panel,
                                                const Tiles& tiles) {
  loop_over_tiles<Kind>(epilogue, panel, tiles);
}

template <template <bool, int> typename Tile, bool kMedium>
constexpr std::array kByBlocks = {convolve_tiles<Tile<kMedium, 1>>,
                                  convolve_tiles<Tile<kMedium, 2>>,
                                  convolve_tiles<Tile<kMedium, 3>>};

void convolve(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  if (epilogue.is_depthwise && epilogue.is_3x3) {
    static constexpr std::array kByElement = {slide_windows<WordWindows<std::uint8_t>>,
                                              slide_windows<WordWindows<std::uint16_t>>};
    (epilogue.is_medium ? kByElement[panel.input_steps[0].element_size - 1]
                        : slide_windows<ByteWindows>)(epilogue, panel, tiles);
    return;
  }
  static constexpr std::array kKinds = {kByBlocks<DenseTile, false>,
                                        kByBlocks<DepthwiseTile, false>, kByBlocks<DenseTile, true>,
                                        kByBlocks<DepthwiseTile, true>};
  kKinds[kind_of(epilogue)][divide_up(panel.channels, kBlockChannels) - 1](epilogue, panel, tiles);
}

[[gnu::flatten]] NPU_AVX512 std::int64_t measure_peak(int rounds) {
  return spin_tile<DenseTile<false, kPanelBlocks>>(rounds);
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
      add_words(highs[i], values, high);
      add_words(lows[i], values, low);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kWidePixels; ++i, sums += wide.channels) {
    add_wide(sums, _mm512_castsi512_si256(highs[i]), _mm512_castsi512_si256(lows[i]));
    add_wide(sums + 8, _mm512_extracti64x4_epi64(highs[i], 1),
             _mm512_extracti64x4_epi64(lows[i], 1));
  }
}

/// The entry for the lower byte of each word, in that byte. `quarters` hold the table.
NPU_AVX512_INLINE __m512i look_up_words(const __m512i* quarters, __m512i words) {
  // A permutation takes two neighbouring entries as one word, from half of the table.
  const __m512i pairs = _mm512_srli_epi16(words, 1);
  const __m512i both =
      _mm512_mask_blend_epi16(_mm512_test_epi16_mask(words, repeat16(128)),
                              _mm512_permutex2var_epi16(quarters[0], pairs, quarters[1]),
                              _mm512_permutex2var_epi16(quarters[2], pairs, quarters[3]));
  return _mm512_mask_srli_epi16(both, _mm512_test_epi16_mask(words, repeat16(1)), both, 8);
}

NPU_AVX512 void look_up(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
                        std::int64_t count) {
  const __m512i quarters[4] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                               _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
  for (std::int64_t i = 0; i < count; i += 64) {
    const __mmask64 mask = ~0ULL >> std::max<std::int64_t>(i + 64 - count, 0);
    const __m512i bytes = _mm512_maskz_loadu_epi8(mask, input + i);
    const __m512i odd = look_up_words(quarters, _mm512_srli_epi16(bytes, 8));
    _mm512_mask_storeu_epi8(
        output + i, mask,
        _mm512_mask_blend_epi8(0xAAAA'AAAA'AAAA'AAAA, look_up_words(quarters, bytes),
                               _mm512_slli_epi16(odd, 8)));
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
    look_up,
    [](const std::uint8_t* data, const Tap& row, const Columns& columns, std::uint8_t* samples) {
      kAvx2.vectors->resize_row(data, row, columns, samples);
    },
    measure_peak};

constexpr VectorKernels kMatrices = [] {
  VectorKernels kernels = kVectors;
  kernels.measure_peak = amx::measure_peak;
  kernels.copied_layers = CopiedLayers::kDeepNarrow;
  kernels.multiply_windows = amx::multiply_windows;
  return kernels;
}();

}  // namespace
}  // namespace npu::cpu::avx512

constinit const npu::cpu::InstructionSet npu::cpu::kAvx512Vnni{
    "avx512vnni", avx512::is_supported,
    compile_plain_kernels<avx512::Compiled, avx512::multiply_wide>(), &avx512::kVectors};
constinit const npu::cpu::InstructionSet npu::cpu::kAmx{
    "amx", amx::is_supported, compile_plain_kernels<avx512::Compiled, avx512::multiply_wide>(),
    &avx512::kMatrices};

// NOLINTEND(*-avoid-c-arrays)
