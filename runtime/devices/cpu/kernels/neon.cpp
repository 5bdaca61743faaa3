// The kernels for AArch64: plain NEON for a Cortex-A72, dot products for an A76, and i8mm for later
// cores.
#include <sys/auxv.h>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/kernels/neon_tiles.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"

namespace npu::cpu::neon {
namespace {

template <typename Kind>
[[gnu::flatten]] void convolve_tiles(const Epilogue& epilogue, const Panel& panel,
                                     const Tiles& tiles) {
  loop_over_tiles<Kind>(epilogue, panel, tiles);
}

/// `Dense` is the tile of a dense narrow layer.
template <typename Dense>
void convolve(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  using Depthwise = std::conditional_t<(Dense::kBundle > 1), PairTile, PlainTile<false, true>>;
  static constexpr std::array kKinds = {convolve_tiles<Dense>, convolve_tiles<Depthwise>,
                                        convolve_tiles<PlainTile<true, false>>,
                                        convolve_tiles<PlainTile<true, true>>};
  (epilogue.is_in_digits ? convolve_tiles<DigitTile> : kKinds[kind_of(epilogue)])(epilogue, panel,
                                                                                  tiles);
}

template <typename Dense>
[[gnu::flatten]] std::int64_t measure_peak(int rounds) {
  return spin_tile<Dense>(rounds);
}

/// The MultiplyWide microkernel. It takes four pixels and half a block at a time.
void multiply_wide(const WideStrides& wide, const std::int16_t* windows,
                   const std::int16_t* weights, int pairs, std::int64_t* sums) {
  for (std::ptrdiff_t part = 0; part < 2 * kWidePixels / kTilePixels; ++part) {
    const std::int16_t* inputs = windows + part / 2 * kTilePixels * wide.window;
    const std::int16_t* next = weights + part % 2 * kBlockChannels;
    // By pixel: the high and the low bytes' sums of four channels, then of the next four.
    std::array<std::array<int32x4_t, 4>, kTilePixels> bytes{};
    for (int pair = 0; pair < pairs;
         ++pair, inputs += 2, next += std::ptrdiff_t{4} * kBlockChannels) {
      const std::array planes = {vld2q_s16(next),
                                 vld2q_s16(next + std::ptrdiff_t{2} * kBlockChannels)};
#pragma GCC unroll 4
      for (int i = 0; i < kTilePixels; ++i) {
        std::int32_t both = 0;
        std::memcpy(&both, inputs + i * wide.window, sizeof both);
        const int16x4_t values = vreinterpret_s16_s32(vdup_n_s32(both));
#pragma GCC unroll 2
        for (int k = 0; k < 2; ++k) {
          const auto& [first, second] = planes[k].val;
          bytes[i][k] = vmlal_lane_s16(vmlal_lane_s16(bytes[i][k], vget_low_s16(first), values, 0),
                                       vget_low_s16(second), values, 1);
          bytes[i][k + 2] = vmlal_high_lane_s16(
              vmlal_high_lane_s16(bytes[i][k + 2], first, values, 0), second, values, 1);
        }
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kTilePixels; ++i) {
      std::int64_t* pixel = sums + (part / 2 * kTilePixels + i) * wide.channels + part % 2 * 8;
#pragma GCC unroll 2
      for (int k = 0; k < 4; k += 2, pixel += 4) {
        const int32x4_t high = bytes[i][k];
        const int32x4_t low = bytes[i][k + 1];
        vst1q_s64(pixel, vaddq_s64(vld1q_s64(pixel), vaddw_s32(vshll_n_s32(vget_low_s32(high), 8),
                                                               vget_low_s32(low))));
        vst1q_s64(pixel + 2,
                  vaddq_s64(vld1q_s64(pixel + 2), vaddw_high_s32(vshll_high_n_s32(high, 8), low)));
      }
    }
  }
}

void look_up(const std::uint8_t* table, const std::uint8_t* input, std::uint8_t* output,
             std::int64_t count) {
  const std::array quarters = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                               vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
  std::int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    uint8x16_t indices = vld1q_u8(input + i);
    uint8x16_t values = indices;
    for (const uint8x16x4_t& quarter : quarters) {
      values = vqtbx4q_u8(values, quarter, indices);
      indices = vsubq_u8(indices, vdupq_n_u8(64));
    }
    vst1q_u8(output + i, values);
  }
  for (; i < count; ++i) output[i] = table[input[i]];
}

/// Interpolates four outputs along one source row.
int32x4_t blend_group(const std::uint8_t* line, const Columns::Group& group,
                      const Columns::Shuffle* shuffles, int windows) {
  uint8x16_t samples = vdupq_n_u8(0);
  for (int i = 0; i < windows; ++i, line += sizeof(Columns::Shuffle))
    samples = vqtbx1q_u8(samples, vld1q_u8(line + group.start), vld1q_u8(shuffles[i].data()));
  const int16x8_t words = vreinterpretq_s16_u8(samples);
  const int16x8_t weights = vld1q_s16(group.weights.data());
  return vpaddq_s32(vmull_s16(vget_low_s16(words), vget_low_s16(weights)),
                    vmull_high_s16(words, weights));
}

void resize_row(const std::uint8_t* data, const Tap& tap, const Columns& columns,
                std::uint8_t* samples) {
  const Tap row = tap;
  const int windows = columns.windows;
  const Columns::Shuffle* shuffles = columns.shuffles.data();
  const auto resize_group = [&](const Columns::Group& group) {
    const int32x4_t upper = blend_group(data + row.first, group, shuffles, windows);
    int32x4_t sums = vshlq_n_s32(upper, kResizeBits);
    if (row.weight != 0)
      sums = vmlaq_n_s32(sums,
                         vsubq_s32(blend_group(data + row.second, group, shuffles, windows), upper),
                         row.weight);
    shuffles += windows;
    return vshrn_n_s32(sums, 16);
  };
  for (const Columns::Group *groups = columns.groups.data(), *end = groups + columns.groups.size();
       groups != end; groups += 2, samples += kResizeSlack) {
    const int16x4_t first = resize_group(groups[0]);
    vst1_u8(samples,
            vqrshrun_n_s16(vcombine_s16(first, resize_group(groups[1])), 2 * kResizeBits - 16));
  }
}

/// Every AArch64 compiler vectorizes plain loops with NEON, so no target attribute is needed.
template <auto kFunction>
struct Compiled {
  static constexpr auto call = kFunction;  // NOLINT(*-identifier-naming): stands for a function
};

template <typename Dense, Product kProduct>
constexpr VectorKernels kVectors{convolve<Dense>, kTilePixels,        1, kProduct, look_up,
                                 resize_row,      measure_peak<Dense>};

bool has_dot_products() {
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
}

bool has_matrix_products() {
  constexpr unsigned kI8mm = 1U << 13U;  // HWCAP2_I8MM, which older headers lack.
  return has_dot_products() && (getauxval(AT_HWCAP2) & kI8mm) != 0;
}

}  // namespace
}  // namespace npu::cpu::neon

namespace npu::cpu {

constinit const InstructionSet kNeon{
    "neon", [] { return true; }, compile_plain_kernels<neon::Compiled, neon::multiply_wide>(),
    &neon::kVectors<neon::PlainTile<false, false>, Product::kHalves>};
constinit const InstructionSet kNeonDot{
    "neondot", neon::has_dot_products, compile_plain_kernels<neon::Compiled, neon::multiply_wide>(),
    &neon::kVectors<neon::DotTile, Product::kDots>};
constinit const InstructionSet kNeonMatrix{
    "i8mm", neon::has_matrix_products, compile_plain_kernels<neon::Compiled, neon::multiply_wide>(),
    &neon::kVectors<neon::MatrixTile, Product::kMatrices>};

}  // namespace npu::cpu
