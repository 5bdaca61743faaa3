#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace npu {

/// IEEE's 16-bit floating point, for storage. Not every compiler that we support has the type.
struct Half {
  std::uint16_t bits;

  Half() = default;

  /// Rounds to the nearest, and halves to even.
  explicit Half(double value) : bits(std::signbit(value) ? kSign : 0) {
    const double magnitude = std::fabs(value);
    if (std::isnan(value)) {
      bits |= kInfinity | 0x200U;
    } else if (magnitude >= 65520) {
      bits |= kInfinity;
    } else {
      const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
      const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
      bits |= ((exponent + 14) << 10) + steps;
    }
  }

  explicit operator double() const {
    const std::uint32_t rest = bits & ~kSign;
    double magnitude = std::bit_cast<float>(rest << 13U) * 0x1p112;
    if (rest == kInfinity) magnitude = std::numeric_limits<double>::infinity();
    if (rest > kInfinity) magnitude = std::numeric_limits<double>::quiet_NaN();
    return (bits & kSign) != 0 ? -magnitude : magnitude;
  }

  static constexpr unsigned kSign = 0x8000;
  static constexpr unsigned kInfinity = 0x7C00;
};

}  // namespace npu
