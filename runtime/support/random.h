#pragma once

#include <cstdint>
#include <random>

namespace npu {

/// Seeded numbers that are the same with every standard library, as its distributions are not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
  }

  /// A whole number from 0 to `end` − 1.
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(engine_() % end); }

  /// Is nearly normal: the sum of twelve uniform numbers, less 6.
  double normal() {
    double sum = -6;
    for (int i = 0; i < 12; ++i) sum += uniform();
    return sum;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace npu
