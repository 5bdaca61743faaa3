// Where a frame's time goes, for `npu bench --layers`.
#pragma once

#include <chrono>
#include <vector>

#include "compiler/cli/console.h"
#include "compiler/support/json.h"
#include "runtime/session/session.h"

namespace npu::cli {

double median(std::vector<double> values);

class LayerTimes {
 public:
  /// The session must outlive it.
  explicit LayerTimes(const Session& session);

  /// Calls `frame(observer)`, which does one frame's work.
  void measure(const std::function<void(const Session::Observer&)>& frame);

  /// `peak_gmacs` (null off the CPU's vector paths), `input_ms`, `output_ms` and `layers`.
  [[nodiscard]] Json summarize() const;

 private:
  const Session& session_;
  std::vector<int> writers_;  ///< By tensor: its layer, else the input's place after the layers.
  /// Milliseconds by layer, then for the input and for the output, and by frame.
  std::vector<std::vector<double>> times_;
};

void print_layer_times(const Json& summary, Console& console);

}  // namespace npu::cli
