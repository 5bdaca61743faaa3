// The kernels for AVX2, without and with AVX-VNNI. Only functions marked NPU_AVX2 use those
// instructions, so the file is safe on any x86-64.
#include <cpuid.h>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/kernels/avx2_tile.h"
#include "runtime/devices/cpu/kernels/avx2_winograd.h"

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::avx2 {
namespace {

template <Dots kDots>
[[gnu::flatten]] NPU_AVX2 std::int64_t measure_peak(int rounds) {
  return spin_tile<Tile<kDots, false, false>>(rounds);
}

NPU_AVX2_INLINE void add_wide(std::int64_t* sums, __m128i high, __m128i low) {
  const __m256i products = _mm256_add_epi64(_mm256_slli_epi64(_mm256_cvtepi32_epi64(high), 8),
                                            _mm256_cvtepi32_epi64(low));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(sums), _mm256_add_epi64(load(sums), products));
}

/// The MultiplyWide microkernel. It takes four pixels and half a block at a time. Inlined, it
/// would lose its registers.
[[gnu::noinline]] NPU_AVX2 void multiply_wide(const WideStrides& wide, const std::int16_t* windows,
                                              const std::int16_t* weights, int pairs,
                                              std::int64_t* sums) {
  constexpr int kPixels = 4;
  for (std::ptrdiff_t part = 0; part < 2 * kWidePixels / kPixels; ++part) {
    const std::int16_t* inputs = windows + part / 2 * kPixels * wide.window;
    const std::int16_t* next = weights + part % 2 * kBlockChannels;
    __m256i bytes[kPixels][2] = {};
    for (int pair = 0; pair < pairs;
         ++pair, inputs += 2, next += std::ptrdiff_t{4} * kBlockChannels) {
      const __m256i high = load(next);
      const __m256i low = load(next + std::ptrdiff_t{2} * kBlockChannels);
#pragma GCC unroll 4
      for (int i = 0; i < kPixels; ++i)
        add_words<Dots::kNone>(bytes[i][0], bytes[i][1], repeat32(inputs + i * wide.window), high,
                               low);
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

/// Interpolates eight outputs along one source row.
NPU_AVX2_INLINE __m256i blend_groups(const std::uint8_t* line, const Columns::Group* groups,
                                     const Columns::Shuffle* shuffles, int windows) {
  __m256i samples = _mm256_setzero_si256();
  for (int i = 0; i < windows; ++i, line += sizeof(Columns::Shuffle)) {
    const __m256i bytes =
        _mm256_set_m128i(load_half(line + groups[1].start), load_half(line + groups[0].start));
    const __m256i indices =
        _mm256_set_m128i(load_half(&shuffles[windows + i]), load_half(&shuffles[i]));
    samples = _mm256_or_si256(samples, _mm256_shuffle_epi8(bytes, indices));
  }
  return _mm256_madd_epi16(
      samples, _mm256_set_m128i(load_half(&groups[1].weights), load_half(&groups[0].weights)));
}

NPU_AVX2_INLINE void resize_groups(const std::uint8_t* data, const Tap row, const Columns& columns,
                                   std::uint8_t* samples, int windows) {
  const Columns::Shuffle* shuffles = columns.shuffles.data();
  const __m256i weight = _mm256_set1_epi32(row.weight);
  for (const Columns::Group *groups = columns.groups.data(), *end = groups + columns.groups.size();
       groups != end;
       groups += 2, shuffles += std::ptrdiff_t{2} * windows, samples += kResizeSlack) {
    const __m256i upper = blend_groups(data + row.first, groups, shuffles, windows);
    __m256i sums = _mm256_add_epi32(_mm256_slli_epi32(upper, kResizeBits),
                                    _mm256_set1_epi32(kResizeOne * kResizeOne / 2));
    if (row.weight != 0) {
      const __m256i lower = blend_groups(data + row.second, groups, shuffles, windows);
      sums = _mm256_add_epi32(sums, _mm256_mullo_epi32(_mm256_sub_epi32(lower, upper), weight));
    }
    sums = _mm256_srli_epi32(sums, 2 * kResizeBits);
    const __m128i words =
        _mm_packus_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    _mm_storel_epi64(reinterpret_cast<__m128i*>(samples), _mm_packus_epi16(words, words));
  }
}

template <auto kFunction>
struct Compiled;
template <typename... Arguments, void (*kFunction)(Arguments...)>
struct Compiled<kFunction> {
  [[gnu::flatten]] NPU_AVX2 static void call(Arguments... arguments) { kFunction(arguments...); }
};

bool has_avx_vnni() {
  constexpr unsigned kBit = 1U << 4U;
  unsigned features = 0;
  unsigned ignored = 0;
  return __builtin_cpu_supports("avx2") &&
         __get_cpuid_count(7, 1, &features, &ignored, &ignored, &ignored) != 0 &&
         (features & kBit) != 0;
}

/// Looks up each 16 entries of the table by one shuffle, which gives 0 for indices outside them.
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

NPU_AVX2 void resize_row(const std::uint8_t* data, const Tap& row, const Columns& columns,
                         std::uint8_t* samples) {
  if (columns.windows == 1) {
    resize_groups(data, row, columns, samples, 1);
  } else {
    resize_groups(data, row, columns, samples, columns.windows);
  }
}

template <Dots kDots>
constexpr VectorKernels kVectors{convolve<kDots>,
                                 Tile<kDots, false, false>::kPixels,
                                 1,
                                 kDots == Dots::kNone ? Product::kPairs : Product::kWhole,
                                 look_up,
                                 resize_row,
                                 measure_peak<kDots>,
                                 true,
                                 CopiedLayers::kMedium,
                                 multiply_windows<kDots>,
                                 kDots == Dots::kNone ? convolve_blocks : nullptr};

}  // namespace
}  // namespace npu::cpu::avx2

namespace npu::cpu {

constinit const InstructionSet kAvx2{"avx2",
                                     []() -> bool { return __builtin_cpu_supports("avx2"); },
                                     compile_plain_kernels<avx2::Compiled, avx2::multiply_wide>(),
                                     &avx2::kVectors<avx2::Dots::kNone>};
constinit const InstructionSet kAvxVnni{
    "avxvnni", avx2::has_avx_vnni, compile_plain_kernels<avx2::Compiled, avx2::multiply_wide>(),
    &avx2::kVectors<avx2::Dots::kVex>};

}  // namespace npu::cpu

// NOLINTEND(*-avoid-c-arrays)
