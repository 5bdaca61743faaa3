// The parameters of a convolution's epilogue, and fixed_point.h's steps for a curve in 32 bits.
#pragma once

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/devices/cuda/kernels/operand.h"

namespace npu::cuda {

constexpr int clamp16(int value) {
  return value < kMinInt16 ? kMinInt16 : (value > kMaxInt16 ? kMaxInt16 : value);
}

struct CurveChannel {
  std::uint32_t bias = 0;  ///< Modulo 2^32, as the sums are.
  int shift_right = 0;
  int shift_left = 0;
  std::int16_t multiplier = 0;
  std::int16_t gain = 0;

  [[nodiscard]] constexpr int rescale(std::uint32_t sum) const {
    const int narrowed = clamp16(static_cast<int>(sum + bias) >> shift_right);
    return multiply_q15(clamp16(narrowed << shift_left), multiplier);
  }
};

struct WideChannel {
  std::int64_t bias = 0;
  int mantissa = 0;
  std::int16_t shift = 0;
  std::int16_t gain = 0;
};

struct alignas(8) CurveSegment {
  std::int16_t constant = 0;
  std::int16_t linear = 0;
  std::int16_t quadratic = 0;
};

struct CurveShape {
  int origin = 0;
  int zoom = 0;
  int ramp = 0;
  int ramp_start = 0;

  [[nodiscard]] constexpr int position(int rescaled) const {
    return std::min(std::max((rescaled << zoom) + origin, 0), kCurvePositions - 1);
  }

  /// `segment` is the one that the position lies in.
  [[nodiscard]] constexpr int evaluate(CurveSegment segment, int rescaled) const {
    const int fraction = (position(rescaled) & ((1 << kSegmentBits) - 1)) << (15 - kSegmentBits);
    const int slope = clamp16(segment.linear + multiply_q15(segment.quadratic, fraction));
    const int bend = clamp16(segment.constant + multiply_q15(slope, fraction));
    return clamp16(bend + multiply_q15(clamp16(2 * std::max(rescaled, ramp_start)), ramp));
  }
};

/// The per-channel arrays are padded to whole panels.
struct EpilogueArguments {
  Operand output;
  Operand residual;
  bool has_residual = false;
  Factor residual_factor;  ///< For a curve, the mantissa is its multiplier.
  CurveShape shape;        ///< A wide kernel uses only the origin.
  Stored<CurveChannel> curve_channels;
  Stored<CurveSegment> segments;
  Stored<WideChannel> wide_channels;
  Stored<std::int32_t> knots;
};

}  // namespace npu::cuda
