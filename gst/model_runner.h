#pragma once

#include "gst/filter.h"
#include "gst/inference.h"
#include "gst/score_query.h"
#include "runtime/session/shared_session.h"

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

  /// On any thread.
  [[nodiscard]] std::shared_ptr<SharedSession> shared() const;

  /// Waits for its turn, and only then fetches the request, which may be null. Gives its parts
  /// their results.
  void run(const std::stop_token& stop, const std::function<Request*()>& fetch);

 private:
  class ResultsPool;

  [[nodiscard]] std::shared_ptr<SharedSession> load() const;
  void infer(Session& session, Request& request, const std::stop_token& stop);

  Filter::Context context_;
  Check check_;
  mutable std::mutex mutex_;
  std::shared_ptr<SharedSession> shared_;
  std::shared_ptr<ResultsPool> pool_;
};

}  // namespace npu::gst
