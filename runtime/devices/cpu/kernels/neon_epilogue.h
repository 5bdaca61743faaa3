// The epilogue of a narrow or medium convolution in NEON.
#pragma once

#include <arm_neon.h>

#include <cstring>

#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu::neon {

/// Copies fewer than 32 bytes, without the call that would cost a kernel its registers.
inline void copy_short(const void* source, int size, std::uint8_t* target) {
  const auto* bytes = static_cast<const std::uint8_t*>(source);
#pragma GCC unroll 5
  for (int part = 16; part > 0; part /= 2) {
    if ((size & part) == 0) continue;
    std::memcpy(target, bytes, part);
    bytes += part;
    target += part;
  }
}

inline int16x8_t repeat16(int value) {
  return vdupq_n_s16(static_cast<std::int16_t>(value));
}

/// fixed_point.h's finish(), for the sixteen channels of a pixel.
class VectorEpilogue {
 public:
  VectorEpilogue(const Epilogue& epilogue, const Panel& panel)
      : constant_(vld2q_u8(reinterpret_cast<const std::uint8_t*>(epilogue.curve.constant.data()))),
        linear_(vld2q_u8(reinterpret_cast<const std::uint8_t*>(epilogue.curve.linear.data()))),
        quadratic_(
            vld2q_u8(reinterpret_cast<const std::uint8_t*>(epilogue.curve.quadratic.data()))),
        multiplier_(load_packed(panel.multiplier)),
        gain_(load_packed(panel.gain)),
        origin_(repeat16(epilogue.curve.origin + kPositionBase)),
        ramp_(repeat16(epilogue.curve.ramp)),
        ramp_start_(repeat16(epilogue.curve.ramp_start)),
        zero_point_(repeat16(epilogue.zero_point)),
        residual_zero_point_(repeat16(epilogue.residual_zero_point)),
        residual_multiplier_(repeat16(epilogue.residual_multiplier)),
        word_zero_point_(vdupq_n_s32(256 * epilogue.zero_point)),
        epilogue_(epilogue),
        first_channel_(panel.first_channel),
        channels_(panel.channels) {
    for (std::size_t i = 0; i < 4; ++i)
      shifts_.val[i] =
          vsubq_s32(vld1q_s32(&panel.left_shift[4 * i]), vld1q_s32(&panel.right_shift[4 * i]));
  }

  template <bool kIsMedium>
  void finish(const std::array<int32x4_t, 4>& sums, std::uint8_t* const* residual,
              std::uint8_t* output) const {
    const int16x8x2_t rescaled = {rescale(sums[0], sums[1], 0), rescale(sums[2], sums[3], 1)};
    int16x8x2_t values = {ramp(rescaled.val[0]), ramp(rescaled.val[1])};
    if (epilogue_.bends) add_bends(rescaled, values);
    if (epilogue_.residual_bits != 0) {
      const int16x8x2_t aligned = align<kIsMedium>(*residual);
      for (int i = 0; i < 2; ++i)
        values.val[i] =
            vqaddq_s16(values.val[i], vqrdmulhq_s16(aligned.val[i], residual_multiplier_));
    }
    if (kIsMedium && epilogue_.bits != 8) {
      store(std::array{widen(values.val[0], 0), widen(values.val[1], 1)}, output);
    } else {
      store(vqmovun_high_s16(vqmovun_s16(narrow(values.val[0], 0)), narrow(values.val[1], 1)),
            output);
    }
  }

 private:
  static int16x8x2_t load_packed(const Panel::Packed& values) {
    return {vcombine_s16(vld1_s16(values.data()), vld1_s16(&values[8])),
            vcombine_s16(vld1_s16(&values[16]), vld1_s16(&values[24]))};
  }

  /// A table's low and high bytes are looked up apart.
  static int16x8x2_t look_up(const uint8x16x2_t& table, uint8x16_t indices) {
    const uint8x16_t low = vqtbl1q_u8(table.val[0], indices);
    const uint8x16_t high = vqtbl1q_u8(table.val[1], indices);
    return {vreinterpretq_s16_u8(vzip1q_u8(low, high)), vreinterpretq_s16_u8(vzip2q_u8(low, high))};
  }

  [[nodiscard]] int16x8_t rescale(int32x4_t first, int32x4_t second, std::size_t half) const {
    const int16x8_t shifted = vqmovn_high_s32(vqmovn_s32(vqshlq_s32(first, shifts_.val[2 * half])),
                                              vqshlq_s32(second, shifts_.val[2 * half + 1]));
    return vqrdmulhq_s16(shifted, multiplier_.val[half]);
  }

  [[nodiscard]] int16x8_t ramp(int16x8_t rescaled) const {
    const int16x8_t risen = vmaxq_s16(rescaled, ramp_start_);
    return vqrdmulhq_s16(vqaddq_s16(risen, risen), ramp_);
  }

  [[nodiscard]] uint8x16_t position(int16x8_t rescaled) const {
    if (epilogue_.curve.zoom > 0) [[unlikely]] {
      rescaled = vqshlq_s16(rescaled, repeat16(epilogue_.curve.zoom));
    }
    return vreinterpretq_u8_s16(vmaxq_s16(vqaddq_s16(rescaled, origin_), repeat16(kPositionBase)));
  }

  void add_bends(const int16x8x2_t& rescaled, int16x8x2_t& values) const {
    static_assert(kSegmentBits == 8, "a position's bytes are its fraction and its segment");
    const uint8x16_t first = position(rescaled.val[0]);
    const uint8x16_t second = position(rescaled.val[1]);
    const uint8x16_t segments =
        vandq_u8(vuzp2q_u8(first, second), vdupq_n_u8(Curve::kSegments - 1));
    const uint8x16_t bytes = vuzp1q_u8(first, second);
    const int16x8x2_t fractions = {vreinterpretq_s16_u16(vshll_n_u8(vget_low_u8(bytes), 7)),
                                   vreinterpretq_s16_u16(vshll_high_n_u8(bytes, 7))};
    const int16x8x2_t constant = look_up(constant_, segments);
    const int16x8x2_t linear = look_up(linear_, segments);
    const int16x8x2_t quadratic = look_up(quadratic_, segments);
    for (int i = 0; i < 2; ++i) {
      const int16x8_t slope =
          vqaddq_s16(linear.val[i], vqrdmulhq_s16(quadratic.val[i], fractions.val[i]));
      values.val[i] = vqaddq_s16(
          values.val[i], vqaddq_s16(constant.val[i], vqrdmulhq_s16(slope, fractions.val[i])));
    }
  }

  template <bool kIsMedium>
  int16x8x2_t align(const std::uint8_t* pixel) const {
    const auto centre = [&](uint16x8_t values) {
      return vsubq_s16(vreinterpretq_s16_u16(values), residual_zero_point_);
    };
    if (kIsMedium && epilogue_.residual_bits != 8) {
      const auto* words = reinterpret_cast<const std::uint16_t*>(pixel) + first_channel_;
      return {centre(vshrq_n_u16(vld1q_u16(words), 1)),
              centre(vshrq_n_u16(vld1q_u16(words + 8), 1))};
    }
    const uint8x16_t bytes = vld1q_u8(pixel + first_channel_);
    return {vshlq_n_s16(centre(vmovl_u8(vget_low_u8(bytes))), kResidualBits),
            vshlq_n_s16(centre(vmovl_high_u8(bytes)), kResidualBits)};
  }

  [[nodiscard]] int16x8_t narrow(int16x8_t values, int half) const {
    return vaddq_s16(vqrdmulhq_s16(values, gain_.val[half]), zero_point_);
  }

  [[nodiscard]] uint16x8_t widen(int16x8_t values, int half) const {
    const int32x4_t low =
        vmlal_s16(word_zero_point_, vget_low_s16(values), vget_low_s16(gain_.val[half]));
    return vqrshrun_high_n_s32(vqrshrun_n_s32(low, 8),
                               vmlal_high_s16(word_zero_point_, values, gain_.val[half]), 8);
  }

  template <typename Block>
  void store(const Block& block, std::uint8_t* pixel) const {
    constexpr int kSize = sizeof block / kBlockChannels;
    if (channels_ == kBlockChannels) [[likely]] {
      std::memcpy(pixel + kSize * first_channel_, &block, sizeof block);
    } else {
      const Block copy = block;
      copy_short(&copy, kSize * channels_, pixel + kSize * first_channel_);
    }
  }

  uint8x16x2_t constant_;
  uint8x16x2_t linear_;
  uint8x16x2_t quadratic_;
  int32x4x4_t shifts_{};
  int16x8x2_t multiplier_;
  int16x8x2_t gain_;
  int16x8_t origin_;
  int16x8_t ramp_;
  int16x8_t ramp_start_;
  int16x8_t zero_point_;
  int16x8_t residual_zero_point_;
  int16x8_t residual_multiplier_;
  int32x4_t word_zero_point_;  ///< For 16-bit outputs, before the shift.
  Epilogue epilogue_;
  std::ptrdiff_t first_channel_;
  int channels_;
};

}  // namespace npu::cpu::neon
