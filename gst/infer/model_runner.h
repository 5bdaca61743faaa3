#pragma once

#include "gst/base/filter.h"
#include "gst/base/queries.h"
#include "gst/meta/inference.h"
#include "runtime/engine/stream_pool.h"

namespace npu::gst {

/// A frame, and the parts of it that the model is to see.
struct Request {
  Frame frame;
  Inference inference;
  WantedScores wanted{};
  GstClockTime arrival = 0;
};

/// npuinfer's model, which follows its property. One thread at a time may run it.
class ModelRunner {
 public:
  using Check = std::function<void(const Model&)>;

  /// `check` throws for a model that the element cannot use.
  ModelRunner(const Filter::Context& context, Check check);

  /// Any thread may ask for the model in use.
  [[nodiscard]] std::shared_ptr<StreamPool> shared() const;

  /// Waits for a stream, and only then fetches the request, which may be null. Fills in the results
  /// of the request's parts.
  void run(const std::stop_token& stop, const std::function<Request*()>& fetch);

 private:
  class ResultsPool;

  [[nodiscard]] std::shared_ptr<StreamPool> load() const;
  void infer(Stream& stream, Request& request, const std::stop_token& stop);

  Filter::Context context_;
  Check check_;
  mutable std::mutex mutex_;
  std::shared_ptr<StreamPool> shared_;
  std::shared_ptr<ResultsPool> pool_;
};

}  // namespace npu::gst
