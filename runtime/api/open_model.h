#pragma once

#include <deque>
#include <mutex>

#include "runtime/api/answers.h"
#include "runtime/engine/model_source.h"
#include "runtime/tracking/tracked_results.h"

/// What the header leaves opaque. The Python package's own library calls the virtual functions.
struct NpuModel {
 public:
  /// What a run is to give, in the header's terms.
  struct Wish {
    int wanted;
    const NpuThresholds* thresholds;
    npu::TrackedResults* tracks = nullptr;
  };

  NpuModel(const npu::ModelFile& file, const std::vector<std::string>& options,
           const npu::EngineOptions& engine)
      : source_(file, options, engine) {}
  virtual ~NpuModel() = default;
  NpuModel(const NpuModel&) = delete;
  NpuModel& operator=(const NpuModel&) = delete;

  virtual std::optional<npu::Preprocessing> preprocessing();
  virtual std::unique_ptr<npu::api::Result> run(const npu::Frame& frame, const Wish& wish);
  std::unique_ptr<npu::api::Result> run(std::span<const NpuTensor> tensors, const Wish& wish);

  const NpuDescription& description() const;
  npu::Stage stage();
  /// Empty where there is none.
  std::string take_warning();
  /// Needs no turn, so other threads may run the model meanwhile.
  bool wait(std::chrono::milliseconds time) { return source_.wait(time); }

 private:
  template <typename Input>
  std::unique_ptr<npu::api::Result> run_locked(const Input& input, const npu::Frame* frame,
                                               const Wish& wish);

  mutable std::mutex mutex_;
  npu::ModelSource source_;
  /// A second one is added if the search for an ONNX model's head or preprocessing ends.
  mutable std::deque<npu::api::Description> descriptions_;
  mutable bool was_searching_ = false;
  std::deque<std::string> warnings_;
  npu::Results results_;
  std::optional<npu::Detector> detector_;
};
