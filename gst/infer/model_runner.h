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
  Reuse reuse = Reuse::kNone;  ///< For each part, of that part of the frame before.
  double computed_share = 0;   ///< Is set to the parts' mean share of their MACs.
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

  /// Any thread may have the next frame computed as if it were the first.
  void forget_frames() { forgets_ = true; }

 private:
  class ResultsPool;

  [[nodiscard]] std::shared_ptr<StreamPool> load() const;
  void infer(Stream& stream, Request& request, const std::stop_token& stop);

  Filter::Context context_;
  Check check_;
  mutable std::mutex mutex_;
  std::shared_ptr<StreamPool> shared_;
  std::shared_ptr<ResultsPool> pool_;
  std::vector<History> histories_;  ///< For lossy reuse, by part.
  std::atomic<bool> forgets_ = false;
};

}  // namespace npu::gst
