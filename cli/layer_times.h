// Where a frame's time goes, for `npu bench --layers`.
#pragma once

#include <chrono>
#include <vector>

#include "cli/workload.h"
#include "runtime/support/json.h"

namespace npu::cli {

double median(std::vector<double> values);

class LayerTimes {
 public:
  /// The engine must outlive this object.
  explicit LayerTimes(const Engine& engine);

  /// Times one more frame.
  void measure(Workload& workload);

  /// `peak_gmacs` (null off the CPU's vector paths), `input_ms`, `output_ms` and `layers`.
  [[nodiscard]] Json summarize() const;

 private:
  const Engine& engine_;
  std::vector<double> computed_shares_;  ///< By layer.
  std::vector<int> writers_;  ///< By tensor: its layer, else the input's place after the layers.
  /// Milliseconds by layer, then for the input and for the output, and by frame.
  std::vector<std::vector<double>> times_;
};

void print_layer_times(const Json& summary, Console& console);

}  // namespace npu::cli
