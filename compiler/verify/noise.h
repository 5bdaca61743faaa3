#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/format/array.h"

namespace npu {

/// Sums of squares of the float model's values, and of the integer model's errors.
struct Noise {
  /// The decibels that stand for no error at all.
  static constexpr double kExact = 150;

  double signal = 0;
  double error = 0;

  /// Where the float model is not finite, there is nothing to match.
  void add(double wanted, double got) {
    if (!std::isfinite(wanted)) return;
    signal += wanted * wanted;
    error += std::isfinite(got) ? (got - wanted) * (got - wanted) : 1 + wanted * wanted;
  }

  void add(const Array& wanted, const Array& got) {
    const bool are_floats = wanted.type == ElementType::kFloat32 && got.type == wanted.type;
    const std::span<const float> left = wanted.as<float>();
    const std::span<const float> right = got.as<float>();
    for (std::int64_t i = 0, count = std::min(wanted.size(), got.size()); i < count; ++i) {
      are_floats ? add(left[i], right[i]) : add(wanted.get(i), got.get(i));
    }
  }

  Noise& operator+=(const Noise& other) {
    signal += other.signal;
    error += other.error;
    return *this;
  }

  /// The signal-to-noise ratio (SQNR), in decibels.
  [[nodiscard]] double decibels() const {
    return error == 0 ? kExact : std::clamp(10 * std::log10(signal / error), -kExact, kExact);
  }
};

}  // namespace npu
