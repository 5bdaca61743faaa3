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

/// Counts floats by channel and by their top bits. It needs no range beforehand, and the order in
/// which values come does not matter.
class Histogram {
 public:
  /// Counts only a sample of a long array's values. They go through the channels in turn, `run` of
  /// them at a time, and the number of channels never changes.
  void add(std::span<const float> values, std::int64_t channels, std::int64_t run);

  /// The range within the extremes whose rounding to `steps` steps, and clipping, err least in the
  /// square. Clipping counts many times over. Any `gains` multiply the channels first.
  [[nodiscard]] Range least_error_range(int steps, const Range& extremes,
                                        std::span<const float> gains = {}) const;

 private:
  [[nodiscard]] std::vector<double> merge_channels(std::span<const float> gains) const;

  int bits_ = 0;  ///< How many of a float's bits count.
  std::vector<std::uint32_t> counts_;
};

}  // namespace npu
