#pragma once

#include <optional>

#include "runtime/engine/engine.h"
#include "runtime/engine/history.h"
#include "runtime/engine/picture_input.h"
#include "runtime/heads/results.h"

namespace npu {

/// The activations with which one thread at a time runs an engine's model. Different streams of an
/// engine may run at the same time.
class Stream {
 public:
  explicit Stream(std::shared_ptr<const Engine> engine);
  /// With an engine of its own.
  Stream(std::shared_ptr<const Model> model, const EngineOptions& options)
      : Stream(std::make_shared<const Engine>(std::move(model), options)) {}

  [[nodiscard]] const std::shared_ptr<const Engine>& engine() const { return engine_; }
  [[nodiscard]] const Model& model() const { return model_; }

  /// Spares later runs the boxes of cells in which no class scores above `score`. The results then
  /// serve only a detector with that threshold or a higher one. 0 makes them whole again.
  void skip_boxes_up_to(float score) { wanted_score_ = score; }

  /// Has later runs write there, by layer, the share of its output that was computed.
  void report_computed_shares(std::span<double> shares) { computed_shares_ = shares; }

  /// Has later runs compute only what differs from the history's last frame, where the device can.
  /// With null they compute everything, in less memory.
  void continue_from(History* history) {
    history_ = engine_->device->info.reuses ? history : nullptr;
  }
  /// A history for exact reuse, which any number of cameras can share.
  [[nodiscard]] History& exact_history() { return exact_history_; }

  /// The share of the layers' MACs that the last run has computed.
  [[nodiscard]] double computed_share() const {
    return 1 - static_cast<double>(skipped_macs_) /
                   static_cast<double>(std::max<std::int64_t>(macs_, 1));
  }

  void run(const Frame& frame, Results& results, const TensorObserver& observer = {});

  /// Takes what the ONNX model takes. Numbers of another type are converted.
  void run(const NamedArrays& inputs, Results& results, const TensorObserver& observer = {});

  /// Reads the inputs in place, unless they need converting or a host graph takes them.
  void run(const NamedViews& inputs, Results& results);

 private:
  /// The inputs that reach the device without passing through `values_`.
  struct DirectInputs {
    const Upload* made = nullptr;      ///< The upload that preprocessing makes.
    const Picture* picture = nullptr;  ///< Set where the device does that preprocessing.
    NamedViews in_place{};
  };

  Activations& activations();
  void keep_results(const Memory& memory, Results& results);
  void run_host(const OnnxSession& host);
  void run_segments(const DirectInputs& given, Results& results, const TensorObserver& observer);

  std::shared_ptr<const Engine> engine_;
  const Model& model_;
  ThreadTeam team_;
  std::unique_ptr<Activations> activations_;  ///< For runs without a history.
  History exact_history_{Reuse::kExact};
  History* history_ = nullptr;
  std::optional<PictureInput> picture_;
  NamedArrays values_;  ///< The values that the host holds, by their names in the ONNX model.
  /// Null unless the boxes of a few cells are all that there is to keep of a run.
  std::unique_ptr<HeadDecoder> decoder_;
  std::vector<Candidate> candidates_;
  float wanted_score_ = 0;
  std::span<double> computed_shares_;
  std::int64_t macs_ = 0;
  std::int64_t skipped_macs_ = 0;
};

/// Converts an array to a port's shape and working type. Throws where it does not fit the port.
Array conform(const Array& array, const Port& port);

}  // namespace npu
