#pragma once

#include <mutex>

#include "runtime/api/answers.h"
#include "runtime/engine/stream.h"
#include "runtime/heads/detector.h"

/// What the header leaves opaque.
struct NpuModel {
 public:
  NpuModel(const std::shared_ptr<const npu::Model>& model, const npu::EngineOptions& options)
      : model_(model), stream_(model, options), description_(*model) {
    if (model->preprocessing) stream_.continue_from(&stream_.exact_history());
  }

  [[nodiscard]] const npu::Model& model() const { return *model_; }
  [[nodiscard]] const NpuDescription& description() const { return description_; }

  /// `feed` runs the stream into the results, once it is this thread's turn.
  std::unique_ptr<npu::api::Result> run(
      const std::function<void(npu::Stream&, npu::Results&)>& feed, int wanted,
      const npu::Thresholds& thresholds);

 private:
  std::shared_ptr<const npu::Model> model_;
  npu::Stream stream_;
  npu::api::Description description_;
  std::mutex mutex_;
  npu::Results results_;
  std::optional<npu::Detector> detector_;
};
