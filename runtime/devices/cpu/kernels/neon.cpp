// The kernels for AArch64: plain NEON for a Cortex-A72, and dot products for an A76. The dot
// products are in assembly, so the file needs no compiler option and is safe on either.
#include <sys/auxv.h>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/kernels/neon_epilogue.h"
#include "runtime/devices/cpu/kernels/tile_loop.h"

namespace npu::cpu::neon {
namespace {

constexpr int kTilePixels = 4;

/// Loads a step's four bytes into the vector's first lanes. It reads eight bytes.
uint8x8_t load_step(const std::uint8_t* inputs) {
  return vld1_u8(inputs);
}

/// Adds the products of the inputs' four bytes in lane `kLane` with each channel's four weights.
template <int kLane>
void add_dots(int32x4_t& sums, int8x16_t weights, uint8x16_t inputs) {
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.4b[%3]"
      : "+w"(sums)
      : "w"(weights), "w"(inputs), "i"(kLane));
}

template <bool kDots, bool kMedium, bool kDepthwise>
class Tile {
 public:
  using VectorEpilogue = neon::VectorEpilogue;
  static constexpr int kPixels = kTilePixels;
  static constexpr int kChannels = kBlockChannels;
  static constexpr bool kIsMedium = kMedium;
  static constexpr int kBundle = kDots ? 4 : 1;
  using Pixels = std::array<const std::uint8_t*, kPixels>;
  using Quads = std::array<int32x4_t, 4>;
  using Weights = std::array<int8x16_t, 4>;

  explicit Tile(const Panel& panel) {
    for (Quads& pixel : sums_) {
      for (std::size_t k = 0; k < 4; ++k) pixel[k] = vld1q_s32(&panel.bias[4 * k]);
    }
  }

  template <typename T>
  void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    const Weights quads = {vld1q_s8(weights), vld1q_s8(weights + 16), vld1q_s8(weights + 32),
                           vld1q_s8(weights + 48)};
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      if constexpr (kDepthwise) {
        add_channels<T>(sums_[i], pixels[i] + at, quads);
      } else if constexpr (kMedium) {
        add_words<T>(sums_[i], vreinterpret_u16_u8(load_step(pixels[i] + at)), quads);
      } else {
        add_bytes(sums_[i], veor_u8(load_step(pixels[i] + at), vdup_n_u8(128)), quads);
      }
    }
  }

  /// Takes four steps from one load, so that sixteen bytes are made signed at once.
  void add_bundle(const Pixels& pixels, const std::int32_t* offsets, const std::int8_t* weights) {
    std::array<uint8x16_t, kPixels> inputs{};
    for (int i = 0; i < kPixels; ++i)
      inputs[i] = veorq_u8(vld1q_u8(pixels[i] + offsets[0]), vdupq_n_u8(128));
    add_lane<0>(inputs, weights);
    add_lane<1>(inputs, weights + 64);
    add_lane<2>(inputs, weights + 128);
    add_lane<3>(inputs, weights + 192);
  }

  void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
              std::uint8_t* const* outputs) const {
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i)
      vector_epilogue.finish<kMedium>(sums_[i], residuals + i, outputs[i]);
  }

 private:
  template <int kLane>
  void add_lane(const std::array<uint8x16_t, kPixels>& inputs, const std::int8_t* weights) {
#pragma GCC unroll 4
    for (std::ptrdiff_t k = 0; k < 4; ++k) {
      const int8x16_t quad = vld1q_s8(weights + 16 * k);
#pragma GCC unroll 4
      for (int i = 0; i < kPixels; ++i) add_dots<kLane>(sums_[i][k], quad, inputs[i]);
    }
  }

  static void add_bytes(Quads& sums, uint8x8_t inputs, const Weights& weights) {
    const int8x8_t first = vreinterpret_s8_u16(vdup_lane_u16(vreinterpret_u16_u8(inputs), 0));
    const int8x16_t second = vreinterpretq_s8_u16(vdupq_lane_u16(vreinterpret_u16_u8(inputs), 1));
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      if constexpr (kDots) {
        add_dots<0>(sums[k], weights[k], vcombine_u8(inputs, vdup_n_u8(0)));
      } else {
        sums[k] = vpadalq_s16(
            sums[k], vmlal_high_s8(vmull_s8(vget_low_s8(weights[k]), first), weights[k], second));
      }
    }
  }

  template <typename T>
  static void add_words(Quads& sums, uint16x4_t inputs, const Weights& weights) {
    const int16x4_t words = vreinterpret_s16_u16(sizeof(T) == 1 ? vand_u16(inputs, vdup_n_u16(0xFF))
                                                                : vshr_n_u16(inputs, kDroppedBits));
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const int16x8_t halves = vreinterpretq_s16_s8(weights[k]);
      sums[k] = vmlal_high_lane_s16(vmlal_lane_s16(sums[k], vget_low_s16(halves), words, 0), halves,
                                    words, 1);
    }
  }

  template <typename T>
  static void add_channels(Quads& sums, const std::uint8_t* inputs, const Weights& weights) {
#pragma GCC unroll 2
    for (std::size_t k = 0; k < 4; k += 2, inputs += 8 * sizeof(T)) {
      const int16x8_t words = vreinterpretq_s16_u16(
          sizeof(T) == 1 ? vmovl_u8(vld1_u8(inputs))
                         : vshrq_n_u16(vreinterpretq_u16_u8(vld1q_u8(inputs)), kDroppedBits));
      const int16x8_t both = vreinterpretq_s16_s64(
          vzip1q_s64(vreinterpretq_s64_s8(weights[k]), vreinterpretq_s64_s8(weights[k + 1])));
      sums[k] = vmlal_s16(sums[k], vget_low_s16(words), vget_low_s16(both));
      sums[k + 1] = vmlal_high_s16(sums[k + 1], words, both);
    }
  }

  std::array<Quads, kPixels> sums_;
};

template <typename Kind>
[[gnu::flatten]] void convolve_tiles(const Epilogue& epilogue, const Panel& panel,
                                     const Tiles& tiles) {
  loop_over_tiles<Kind>(epilogue, panel, tiles);
}

template <bool kDots>
void convolve(const Epilogue& epilogue, const Panel& panel, const Tiles& tiles) {
  static constexpr std::array kKinds = {
      convolve_tiles<Tile<kDots, false, false>>, convolve_tiles<Tile<false, false, true>>,
      convolve_tiles<Tile<false, true, false>>, convolve_tiles<Tile<false, true, true>>};
  kKinds[kind_of(epilogue)](epilogue, panel, tiles);
}

template <bool kDots>
[[gnu::flatten]] std::int64_t measure_peak(int rounds) {
  return spin_tile<Tile<kDots, false, false>>(rounds);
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

template <bool kDots>
constexpr VectorKernels kVectors{
    convolve<kDots>, kTilePixels,        1, kDots ? Product::kDots : Product::kHalves, look_up,
    resize_row,      measure_peak<kDots>};

}  // namespace
}  // namespace npu::cpu::neon

namespace npu::cpu {

constinit const InstructionSet kNeon{"neon", [] { return true; },
                                     compile_plain_kernels<neon::Compiled, neon::multiply_wide>(),
                                     &neon::kVectors<false>};
constinit const InstructionSet kNeonDot{
    "neondot", [] { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; },
    compile_plain_kernels<neon::Compiled, neon::multiply_wide>(), &neon::kVectors<true>};

}  // namespace npu::cpu
