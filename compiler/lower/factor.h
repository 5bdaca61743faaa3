#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/arithmetic/fixed_point.h"

namespace npu {

/// The shift that gives a number of this size a mantissa just below `limit`.
inline int shift_for(double magnitude, int limit) {
  if (!(magnitude > 0)) return 0;
  return std::clamp(std::ilogb(limit) - 1 - std::ilogb(magnitude), 0, kMaxFactorShift);
}

inline int mantissa_at(double value, int shift, int limit) {
  return static_cast<int>(std::lround(std::clamp<double>(std::ldexp(value, shift), -limit, limit)));
}

/// The nearest fixed-point factor, saturated. Exactly 1 gives the factor that a plain copy has.
inline Factor to_factor(double value) {
  if (value == 1) return {};
  const int shift = shift_for(std::abs(value), kMaxMantissa);
  return {mantissa_at(value, shift, kMaxMantissa), shift};
}

}  // namespace npu
