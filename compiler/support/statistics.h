#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace npu {

/// There must be a value. Of two in the middle, it is the larger.
inline float median(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Of the angle between two vectors of one size. It is 0 where they have none.
template <typename Number>
double cosine(const std::vector<Number>& a, const std::vector<Number>& b) {
  const auto dot = [](const std::vector<Number>& x, const std::vector<Number>& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  const double result = dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
  return std::isfinite(result) ? result : 0;
}

}  // namespace npu
