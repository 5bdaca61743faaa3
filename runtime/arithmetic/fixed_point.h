// The integer steps that layers are made of, as docs/arithmetic.md defines them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/format/numbers.h"

namespace npu {

/// As std::clamp, but by value and without a branch, which compilers can turn into vectors.
constexpr std::int64_t bounded(std::int64_t value, std::int64_t low, std::int64_t high) {
  const std::int64_t raised = value < low ? low : value;
  return raised > high ? high : raised;
}

/// value / 2^shift, with halves rounded up. The value is within ±2^62.
constexpr std::int64_t round_shift(std::int64_t value, std::int64_t shift) {
  return ((2 * value >> shift) + 1) >> 1;
}

constexpr std::int64_t scale(std::int64_t value, Factor factor) {
  return round_shift(bounded(value, -kMaxScaled, kMaxScaled) * factor.mantissa, factor.shift);
}

/// The square root, rounded down.
constexpr std::int64_t square_root(std::int64_t value) {
  std::int64_t root = 0;
  for (std::int64_t bit = std::int64_t{1} << 30; bit > 0; bit >>= 1) {
    if ((root + bit) * (root + bit) <= value) root += bit;
  }
  return root;
}

// The epilogue of a narrow or medium convolution.

/// Scales a residual, less its zero point, to 15 bits and a sign.
constexpr int align_residual(int value, const Tensor& tensor) {
  return tensor.bits == 8 ? (value - tensor.zero_point) << kResidualBits
                          : (value >> 1) - (tensor.zero_point >> 1);
}

constexpr int saturate16(std::int64_t value) {
  return static_cast<int>(std::clamp<std::int64_t>(value, kMinInt16, kMaxInt16));
}

/// a × b / 2^15, with halves rounded up. The callers never give −2^15 for both.
constexpr int multiply_q15(int a, int b) {
  return (a * b + (1 << 14)) >> 15;
}

constexpr int rescale(std::int32_t accumulator, int shift, int multiplier) {
  const std::int64_t wide = accumulator;
  return multiply_q15(saturate16(shift >= 0 ? wide >> shift : wide << -shift), multiplier);
}

constexpr int evaluate(const Curve& curve, int rescaled) {
  const int position = std::clamp((rescaled << curve.zoom) + curve.origin, 0, kCurvePositions - 1);
  const int segment = position >> kSegmentBits;
  const int fraction = (position & ((1 << kSegmentBits) - 1)) << (15 - kSegmentBits);
  const int slope =
      saturate16(curve.linear[segment] + multiply_q15(curve.quadratic[segment], fraction));
  const int bend = saturate16(curve.constant[segment] + multiply_q15(slope, fraction));
  return saturate16(
      bend +
      multiply_q15(saturate16(std::int64_t{2} * std::max(rescaled, curve.ramp_start)), curve.ramp));
}

template <typename Weight>
constexpr int gain_of(const CurveKernel<Weight>& kernel, int channel) {
  return kernel.gains.empty() ? kPlainGain : kernel.gains[channel];
}

constexpr int apply_gain(int value, int gain, int output_bits) {
  const int dropped = output_bits == 8 ? 15 : 15 - kFineOutputBits;
  return (value * gain + (1 << (dropped - 1))) >> dropped;
}

/// The whole epilogue, for an output of `bits` and an aligned residual.
template <typename Weight>
constexpr int finish(const CurveKernel<Weight>& kernel, std::int32_t sum, int channel, int residual,
                     int bits) {
  const int rescaled =
      rescale(sum + kernel.bias[channel], kernel.shift[channel], kernel.multiplier[channel]);
  const int added = multiply_q15(residual, kernel.residual_multiplier);
  const int value = saturate16(evaluate(kernel.curve, rescaled) + added);
  return apply_gain(value, gain_of(kernel, channel), bits);
}

// The epilogue of a wide convolution.

/// An 8-bit input counts 256 times, so that its weights are the size of a 16-bit input's.
constexpr int widening(int bits) {
  return bits == 8 ? 256 : 1;
}

constexpr int knot_position(std::int64_t sum, std::int64_t mantissa, std::int64_t shift,
                            int origin) {
  const std::int64_t scaled = round_shift(bounded(sum, -kMaxScaled, kMaxScaled) * mantissa, shift);
  return static_cast<int>(bounded(scaled + origin, 0, kKnotPositions - 1));
}

/// Interpolates linearly between the knots on either side of the position.
constexpr int interpolate(int before, int after, int position) {
  const int rise = after - before;
  const int fraction = position & ((1 << kKnotBits) - 1);
  // The rounded rise × fraction / 2^12, in two parts that each fit 32 bits.
  const int rest =
      ((rise & ((1 << kKnotBits) - 1)) * fraction + (1 << (kKnotBits - 1))) >> kKnotBits;
  return before + (rise >> kKnotBits) * fraction + rest;
}

/// The rounded value × gain / 256, in two parts that each fit 32 bits.
constexpr int amplify(int value, int gain) {
  return (value >> 8) * gain + (((value & 255) * gain + 128) >> 8);
}

constexpr std::int64_t add_wide_residual(int value, int residual, Factor factor) {
  return round_shift(value + round_shift(std::int64_t{residual} * factor.mantissa, factor.shift),
                     kFractionBits);
}

constexpr std::int64_t finish(const WideKernel& kernel, std::int64_t sum, int channel,
                              int residual) {
  const Factor factor = kernel.factors[channel];
  const int position =
      knot_position(sum + kernel.bias[channel], factor.mantissa, factor.shift, kernel.origin);
  const std::int32_t* knots = &kernel.knots[position >> kKnotBits];
  const int value = interpolate(knots[0], knots[1], position);
  return add_wide_residual(kernel.gains.empty() ? value : amplify(value, kernel.gains[channel]),
                           residual, kernel.residual_factor);
}

// The other layers.

/// Divides with kQuotientBits fraction bits, rounding towards zero. Dividing by zero saturates.
constexpr std::int64_t quotient(std::int64_t dividend, std::int64_t divisor) {
  return divisor == 0 ? dividend * kMaxScaled : (dividend << kQuotientBits) / divisor;
}

/// The weight of one tap of a resampling filter, from its row's weight and its column's.
constexpr std::int32_t tap_weight(std::int64_t row, std::int64_t column) {
  return static_cast<std::int32_t>(round_shift(row * column, 2 * kTapBits - kResampleBits));
}

/// The product of an entry of each of a softmax's tables.
constexpr std::int32_t join_powers(std::int64_t coarse, std::int64_t fine) {
  return static_cast<std::int32_t>(round_shift(coarse * fine, kExponentialBits));
}

/// Divides the exponentials of a softmax's row by their sum, and scales them to the output.
class SoftmaxScaler {
 public:
  constexpr SoftmaxScaler(Factor factor, std::int64_t sum)
      : reciprocal_((std::int64_t{factor.mantissa} << kReciprocalBits) / sum),
        shift_(factor.shift + kReciprocalBits) {}

  constexpr std::int64_t operator()(std::int32_t power) const {
    return round_shift(power * reciprocal_, shift_);
  }

  /// Whether scale_unsigned() may stand for the call.
  [[nodiscard]] constexpr bool is_unsigned() const { return reciprocal_ >> 32 == 0; }

  /// Vectors have this product of two 32-bit numbers.
  [[nodiscard]] constexpr int scale_unsigned(std::uint32_t power) const {
    const std::uint64_t product = std::uint64_t{power} * static_cast<std::uint32_t>(reciprocal_);
    return (static_cast<int>(product >> (shift_ - 1)) + 1) >> 1;
  }

 private:
  std::int64_t reciprocal_;
  int shift_;
};

/// Turns the values of a normalization's row into outputs.
class Normalizer {
 public:
  /// `squares` sums the squared distances from the whole part of the mean.
  constexpr Normalizer(std::int64_t sum, std::int64_t squares, int count, std::int64_t epsilon,
                       int shift)
      : shift_(shift) {
    const std::int64_t fraction = ((sum % count) << kMeanBits) / count;
    const std::int64_t variance = ((squares / count) << (2 * kMeanBits)) +
                                  ((squares % count) << (2 * kMeanBits)) / count -
                                  fraction * fraction;
    const std::int64_t deviation = std::max<std::int64_t>(square_root(variance + epsilon), 1);
    mean_ = ((sum / count) << kMeanBits) + fraction;
    inverse_ = (std::int64_t{1} << (kInverseBits + kNormalizedBits)) / deviation;
  }

  constexpr std::int64_t operator()(std::int64_t value, std::int64_t gain,
                                    std::int64_t offset) const {
    const std::int64_t normalized =
        round_shift(((value << kMeanBits) - mean_) * inverse_, kInverseBits);
    return round_shift(round_shift(normalized * gain, shift_) + offset, kMeanBits);
  }

 private:
  static constexpr int kInverseBits = 26;

  std::int64_t mean_ = 0;  ///< With kMeanBits fraction bits, as the deviation has.
  std::int64_t inverse_ = 0;
  int shift_;
};

}  // namespace npu
