// scale() in doubles, which vectors without a 64-bit product compute several times faster.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/devices/cpu/kernels/split_factor.h"
#include "runtime/format/numbers.h"

namespace npu::cpu {

/// The largest magnitude that to_double() takes.
inline constexpr std::int64_t kMaxConverted = (std::int64_t{1} << 51) - 1;

/// A conversion by one sum of integers and one of doubles, which all vectors have.
constexpr double to_double(std::int64_t value) {
  constexpr double kOffset = 0x1.8p52;
  return std::bit_cast<double>(std::bit_cast<std::int64_t>(kOffset) + value) - kOffset;
}

/// A mantissa in two parts, whose products with any value that scale() takes are exact.
struct DoubleFactor {
  double high = 0;
  double low = 0;    ///< In units of `high`, so below 1.
  double unit = 0;   ///< What 1 in `high` stands for.
  double limit = 0;  ///< Of the values.

  static DoubleFactor from(Factor factor) {
    // With a small shift, the limit keeps the whole mantissa's products exact.
    const int bits = factor.shift > kLowMantissaBits ? kLowMantissaBits : 0;
    const double reach = std::ldexp(0x1p30, factor.shift) / std::max(std::abs(factor.mantissa), 1);
    return {static_cast<double>(factor.mantissa >> bits),
            std::ldexp(factor.mantissa & ((1 << bits) - 1), -bits),
            std::ldexp(1.0, bits - factor.shift), std::min(std::floor(reach), 1.0 * kMaxScaled)};
  }
};

/// scale() of an integer. A result beyond ±2^29 may come out as another one beyond that.
inline int scale_double(double value, const DoubleFactor& factor) {
  const double magnitude = std::abs(value);
  value = std::copysign(magnitude < factor.limit ? magnitude : factor.limit, value);
  const double product = value * factor.high + std::floor(value * factor.low);
  return static_cast<int>(std::floor(product * factor.unit + 0.5));
}

}  // namespace npu::cpu
