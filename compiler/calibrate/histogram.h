#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npu {

/// An interval that holds 0.
struct Range {
  double low = 0;
  double high = 0;
};

/// Counts floats by their top 16 bits. It needs no range beforehand, and the order in which values
/// come does not matter.
class Histogram {
 public:
  /// Counts only a sample of a long array's values, but finds the extremes of all.
  void add(std::span<const float> values);

  /// The lowest and the highest finite value.
  [[nodiscard]] Range extremes() const { return extremes_; }

  /// The range whose rounding to `steps` steps, and clipping, err least in the square. Clipping
  /// counts many times over.
  [[nodiscard]] Range least_error_range(int steps) const;

 private:
  std::vector<std::uint32_t> counts_;
  Range extremes_;
};

}  // namespace npu
