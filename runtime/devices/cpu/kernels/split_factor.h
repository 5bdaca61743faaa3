// Scaling in 32-bit lanes, by a mantissa in two parts whose products with 16-bit values fit there.
#pragma once

namespace npu::cpu {

inline constexpr int kLowMantissaBits = 10;

constexpr bool suits_split_factor(int shift) {
  return shift > kLowMantissaBits && shift <= kLowMantissaBits + 30;
}

/// round_shift(a × m + b × n, shift), for values within ±2^16 and a shift that suits.
constexpr int scale_split(int a, int m, int b, int n, int shift) {
  constexpr int kLowMask = (1 << kLowMantissaBits) - 1;
  const int high = a * (m >> kLowMantissaBits) + b * (n >> kLowMantissaBits);
  const int low = a * (m & kLowMask) + b * (n & kLowMask);
  const int rest = shift - kLowMantissaBits;
  return (high + (low >> kLowMantissaBits) + (1 << (rest - 1))) >> rest;
}

}  // namespace npu::cpu
