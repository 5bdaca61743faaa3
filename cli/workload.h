// What `npu bench` runs, and where a frame's time goes.
#pragma once

#include <optional>
#include <vector>

#include "cli/commands.h"
#include "runtime/engine/stream_pool.h"
#include "runtime/heads/detector.h"
#include "runtime/support/json.h"

namespace npu::cli {

/// The input that a benchmark runs again and again: the user's, or else a synthetic one.
class BenchInput {
 public:
  BenchInput(const Model& model, const RunArguments& arguments);

  void run(Stream& stream, Results& results, const TensorObserver& observer) const {
    frame_ ? stream.run(*frame_, results, observer) : stream.run(tensors_, results, observer);
  }

 private:
  void set_picture(const Frame& frame, Preprocessing steps);

  std::vector<std::uint8_t> pixels_;
  std::optional<Frame> frame_;
  NamedArrays tensors_;
};

/// One stream's work on a frame, from its input to its boxes or outputs.
class Workload {
 public:
  /// The pool and the input must outlive the workload.
  Workload(const Thresholds& thresholds, StreamPool& shared, const BenchInput& input);

  /// Returns the milliseconds that the frame took, including its wait for a stream.
  double run(const TensorObserver& observer = {}, std::span<double> computed_shares = {});

 private:
  StreamPool& shared_;
  const BenchInput& input_;
  Thresholds thresholds_;
  std::optional<Detector> detector_;
  Results results_;
  NamedArrays outputs_;
};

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
