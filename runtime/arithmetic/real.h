// Floating point that gives the same bits everywhere: only IEEE's basic operations, no libm.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/format/tensor.h"

namespace npu {

/// e^x, within 1e-12 of it relatively, for x up to 700 either way; beyond that, as at 700.
constexpr double exponential(double x) {
  constexpr int kHalvings = 10;
  constexpr int kSeriesOrder = 18;
  // The table is inside the function so that GPU code can use it too.
  constexpr auto kInverses = [] {
    std::array<double, kSeriesOrder + 1> inverses{};
    for (int i = 1; i <= kSeriesOrder; ++i) inverses[i] = 1.0 / i;
    return inverses;
  }();
  const double small = std::clamp(x, -700.0, 700.0) / (1 << kHalvings);
  double power = 1;
  for (int order = kSeriesOrder; order > 0; --order) power = 1 + power * (small * kInverses[order]);
  for (int i = 0; i < kHalvings; ++i) power *= power;
  return power;
}

constexpr double sigmoid(double x) {
  return 1 / (1 + exponential(-x));
}

/// The cosine and the sine, within 1e-12 for an angle of up to 100 radians either way.
constexpr std::array<double, 2> unit_vector(double angle) {
  constexpr int kHalvings = 10;
  constexpr int kSeriesOrder = 12;
  const double small = std::clamp(angle, -100.0, 100.0) / (1 << kHalvings);
  std::array<double, 2> power = {1, 0};
  for (int order = kSeriesOrder; order > 0; --order)
    power = {1 - power[1] * small / order, power[0] * small / order};
  for (int i = 0; i < kHalvings; ++i)
    power = {power[0] * power[0] - power[1] * power[1], 2 * power[0] * power[1]};
  return power;
}

/// The nearest value of the tensor, with halves rounded up. Not-a-number gives 0.
inline int quantize(double real, const Tensor& tensor) {
  const double steps = real / tensor.scale + tensor.zero_point + 0.5;
  return steps > 0 ? static_cast<int>(std::min<double>(steps, tensor.largest())) : 0;
}

inline float dequantize(int value, const Tensor& tensor) {
  return static_cast<float>(value - tensor.zero_point) * tensor.scale;
}

}  // namespace npu
