#pragma once

#include <mutex>

#include "runtime/api/answers.h"
#include "runtime/heads/detector.h"
#include "runtime/session/session.h"

/// What the header leaves opaque.
struct NpuModel {
 public:
  NpuModel(const std::shared_ptr<const npu::Model>& model, const npu::SessionOptions& options)
      : model_(model), session_(model, options), description_(*model) {}

  [[nodiscard]] const npu::Model& model() const { return *model_; }
  [[nodiscard]] const NpuDescription& description() const { return description_; }

  /// `feed` runs the session into the results, once it is this thread's turn.
  std::unique_ptr<npu::api::Result> run(
      const std::function<void(npu::Session&, npu::Results&)>& feed, int wanted,
      const npu::Thresholds& thresholds);

 private:
  std::shared_ptr<const npu::Model> model_;
  npu::Session session_;
  npu::api::Description description_;
  std::mutex mutex_;
  npu::Results results_;
  std::optional<npu::Detector> detector_;
};
