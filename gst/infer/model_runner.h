#pragma once

#include "gst/base/filter.h"
#include "gst/base/queries.h"
#include "gst/infer/statistics.h"
#include "gst/meta/inference.h"
#include "runtime/engine/model_source.h"

namespace npu::gst {

/// A frame, and the parts of it that the model is to see.
struct Request {
  Frame frame;
  Inference inference;
  WantedScores wanted{};
  GstClockTime arrival = 0;
  Reuse reuse = Reuse::kNone;  ///< For each part, of that part of the frame before.
  double computed_share = 0;   ///< Is set to the parts' mean share of their MACs.
  /// Whether it may lose its parts, and so get no result, while the model is searched for.
  bool may_skip = false;
};

/// npuinfer's model, which follows its property. One thread at a time may run it.
class ModelRunner {
 public:
  using Check = std::function<void(const Model&)>;

  /// `check` throws for a model that the element cannot use.
  ModelRunner(const Filter::Context& context, Statistics& statistics, Check check);

  /// Any thread may ask for the model in use. Null while it is searched for.
  [[nodiscard]] std::shared_ptr<const Model> model() const;

  /// Waits for a stream, and only then fetches the request, which may be null. Fills in the results
  /// of the request's parts.
  void run(const std::stop_token& stop, const std::function<Request*()>& fetch);

  /// Any thread may have the next frame computed as if it were the first.
  void forget_frames() { forgets_ = true; }

  /// See ModelSource::finish(). No run may be under way.
  void finish(const std::function<bool()>& is_cancelled);

 private:
  class ResultsPool;

  [[nodiscard]] std::unique_ptr<ModelSource> load() const;
  void check_fit(const Model& model) const;
  void serve(ModelSource& source, const std::stop_token& stop,
             const std::function<Request*()>& fetch);
  void infer(Stream& stream, Request& request, const std::stop_token& stop);
  /// Tells the application what the source has to say.
  void publish();

  Filter::Context context_;
  Statistics& statistics_;
  Check check_;
  std::unique_ptr<ModelSource> source_;
  std::optional<Stage> stage_;  ///< The last that was published.
  bool has_told_obstacle_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const Model> model_;
  std::shared_ptr<ResultsPool> pool_;
  std::vector<History> histories_;  ///< For lossy reuse, by part.
  std::atomic<bool> forgets_ = false;
};

}  // namespace npu::gst
