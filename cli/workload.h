// What `npu bench` runs, and where a frame's time goes.
#pragma once

#include <optional>
#include <vector>

#include "cli/commands.h"
#include "media/video.h"
#include "runtime/engine/stream_pool.h"
#include "runtime/heads/detector.h"
#include "runtime/support/json.h"

namespace npu::cli {

/// What one stream of a benchmark runs: a video's frames in order, or else one input again and
/// again. That is the user's, or a synthetic one.
class BenchInput {
 public:
  BenchInput(const Model& model, const RunArguments& arguments);

  [[nodiscard]] bool is_video() const { return !video_path_.empty(); }
  /// Decodes a video's next frame. Returns false at its end, and starts again when next called.
  bool advance();
  void rewind() { video_.reset(); }

  void run(Stream& stream, Results& results, const TensorObserver& observer) const {
    frame_ ? stream.run(*frame_, results, observer) : stream.run(tensors_, results, observer);
  }

 private:
  void set_picture(const Frame& frame, Preprocessing steps);

  std::filesystem::path video_path_;
  std::unique_ptr<VideoReader> video_;
  std::vector<std::uint8_t> pixels_;
  std::optional<Frame> frame_;
  NamedArrays tensors_;
};

/// One stream's work on a frame, from its input to its boxes or outputs.
class Workload {
 public:
  struct Cost {
    double milliseconds;  ///< Including the wait for a stream.
    double computed_share;
  };

  /// The pool must outlive the workload.
  Workload(StreamPool& shared, const RunArguments& arguments);

  [[nodiscard]] bool is_video() const { return input_.is_video(); }
  /// Moves to the next frame. At a video's end it returns false, or starts again if it `loops`.
  bool advance(bool loops);
  void rewind();

  Cost run(const TensorObserver& observer = {}, std::span<double> computed_shares = {});

 private:
  StreamPool& shared_;
  BenchInput input_;
  Thresholds thresholds_;
  std::optional<History> history_;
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
  [[nodiscard]] double typical(const std::vector<double>& times) const;

  const Engine& engine_;
  std::vector<double> computed_shares_;  ///< By layer, in the last frame.
  std::vector<double> share_sums_;       ///< The same, of all frames together.
  bool is_video_ = false;
  std::vector<int> writers_;  ///< By tensor: its layer, else the input's place after the layers.
  /// Milliseconds by layer, then for the input and for the output, and by frame.
  std::vector<std::vector<double>> times_;
};

void print_layer_times(const Json& summary, Console& console);

}  // namespace npu::cli
