// The fraction bits and the ranges of a layer's numbers. docs/arithmetic.md says how they are used.
#pragma once

#include <cstdint>

#include "runtime/format/layer.h"

namespace npu {

// Factors.

inline constexpr int kMaxMantissa = 1 << 20;
inline constexpr int kMaxFactorShift = 62;
/// A value saturates here before a factor is applied, so that the product fits 64 bits.
inline constexpr std::int64_t kMaxScaled = (std::int64_t{1} << 42) - 1;

// Narrow and medium convolutions.

inline constexpr int kMinInt16 = -32768;
inline constexpr int kMaxInt16 = 32767;
inline constexpr int kMinShift = -15;
inline constexpr int kMaxShift = 31;
/// Positions in one segment of a curve, as a power of two.
inline constexpr int kSegmentBits = 8;
inline constexpr int kCurvePositions = Curve::kSegments << kSegmentBits;
inline constexpr int kMaxZoom = 4;
/// A curve's values count 2^-5 of an output step.
inline constexpr int kFractionBits = 5;
/// The gain that drops those bits, which a kernel without gains has.
inline constexpr int kPlainGain = 1 << (15 - kFractionBits);
inline constexpr int kMaxNarrowGain = 16 * kPlainGain;
/// A wide kernel's gain of 1.
inline constexpr int kUnitGain = 256;
inline constexpr int kMaxChannelGain = 16 * kUnitGain;
/// A residual is shifted up by this before it is scaled, to keep its precision.
inline constexpr int kResidualBits = 7;
/// Twice this fits 16 bits, and is not the one number that q15 cannot square.
inline constexpr int kLowestRampStart = -16383;
/// A medium kernel drops this many low bits of a 16-bit input.
inline constexpr int kDroppedBits = 3;
/// For a 16-bit output, a medium kernel keeps this many more bits of the product with the gain.
inline constexpr int kFineOutputBits = 7;

/// The largest magnitude of what is multiplied by a weight.
constexpr int max_input_magnitude(int bits) {
  return bits == 8 ? 255 : 65535 >> kDroppedBits;
}

// Wide convolutions.

/// Positions between two knots, as a power of two.
inline constexpr int kKnotBits = 12;
inline constexpr int kKnotPositions = WideKernel::kSegments << kKnotBits;
inline constexpr int kMaxKnot = 1 << 26;
/// The limit that lets a weight be split into two signed bytes, 256 × high + low.
inline constexpr int kMaxWideWeight = 127 * 256 + 127;

// The other layers.

inline constexpr int kTapBits = 20;
inline constexpr int kResampleBits = 24;
/// The fraction bits of a position at which a grid is sampled.
inline constexpr int kPositionBits = 12;
inline constexpr int kQuotientBits = 24;
inline constexpr int kExponentialBits = 22;
inline constexpr int kReciprocalBits = 34;
inline constexpr int kMeanBits = 8;
inline constexpr int kNormalizedBits = 16;
inline constexpr std::int64_t kMaxEpsilon = std::int64_t{1} << 56;
inline constexpr int kMaxGain = 1 << 30;

}  // namespace npu
