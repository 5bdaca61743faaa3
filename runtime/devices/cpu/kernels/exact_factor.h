// Factors as doubles, in which narrow vectors multiply much faster than in 64-bit integers.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

namespace npu::cpu {

/// mantissa / 2^shift, if its product with any integer up to `reach`, plus a half, is exact.
inline std::optional<double> exact_factor(double reach, std::int64_t mantissa, int shift) {
  const auto magnitude = static_cast<std::uint64_t>(std::abs(mantissa));
  if (magnitude == 0) return 0;
  const int zeros = std::countr_zero(magnitude);
  const double factor = std::ldexp(static_cast<double>(mantissa), -shift);
  const bool is_exact =
      reach * static_cast<double>(magnitude >> zeros) <= 0x1p52 && shift - zeros <= 53;
  return is_exact && reach * std::abs(factor) < 0x1p29 ? std::optional(factor) : std::nullopt;
}

/// Rounds as round_shift() does for integers: halves go up.
inline int round_exact(double value) {
  return static_cast<int>(std::floor(value + 0.5));
}

}  // namespace npu::cpu
