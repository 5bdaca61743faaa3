#include "gst/model_runner.h"

namespace npu::gst {

/// Results come back here when the last buffer that carries them is gone, so that a running stream
/// allocates no tensors.
class ModelRunner::ResultsPool : public std::enable_shared_from_this<ResultsPool> {
 public:
  std::shared_ptr<Results> take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) free_.push_back(std::make_unique<Results>());
    Results* results = free_.back().release();
    free_.pop_back();
    return {results, [pool = shared_from_this()](Results* returned) {
              const std::lock_guard inner(pool->mutex_);
              pool->free_.emplace_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Results>> free_;
};

ModelRunner::ModelRunner(const Filter::Context& context, Check check)
    : context_(context), check_(std::move(check)), pool_(std::make_shared<ResultsPool>()) {
  context_.properties.take_change("model-file");
  load();
}

std::shared_ptr<SharedSession> ModelRunner::shared() const {
  const std::lock_guard lock(mutex_);
  return shared_;
}

void ModelRunner::load() {
  const Properties& properties = context_.properties;
  const std::string path = properties.text("model-file");
  if (path.empty())
    throw Error("npuinfer has no model", "Set model-file to a .npu file that `npu compile` wrote.");
  std::shared_ptr<SharedSession> opened = SharedSession::open(
      path, {properties.text("device"), static_cast<int>(properties.number("threads"))});
  const Session& session = opened->session();
  if (!session.model().preprocessing) {
    throw Error(fmt::format("the model \"{}\" takes tensors, not pictures", path),
                "Run it with `npu run` on .npy or .npz files.");
  }
  if (shared_ && shared_->session().model().head && !session.model().head) {
    throw Error(
        fmt::format(
            "the model \"{}\" has no head, and so cannot give the boxes that the running one does",
            path),
        "Stop the pipeline to change to it.");
  }
  check_(session.model());
  GST_INFO_OBJECT(context_.element, "%s runs on %s with %d threads", path.c_str(),
                  std::string(session.device().variant()).c_str(), session.threads());
  const std::lock_guard lock(mutex_);
  shared_.swap(opened);
}

void ModelRunner::run(const std::stop_token& stop, const std::function<Request*()>& fetch) {
  try {
    if (context_.properties.take_change("model-file")) load();
  } catch (const Error& error) {
    warn_of_refusal(context_.element, error);
  }
  shared()->take_turn(stop, [&](Session& session) {
    Request* request = fetch();
    if (request == nullptr) return;
    session.skip_boxes_up_to(request->wanted.least(session.model().thresholds.score));
    for (Inference::Part& part : request->inference.parts) {
      Frame frame = request->frame;
      frame.area = {frame.area.x + part.area.x, frame.area.y + part.area.y, part.area.width,
                    part.area.height};
      const std::shared_ptr<Results> results = pool_->take();
      session.run(frame, *results);
      part.results = results;
      if (stop.stop_requested()) return;
    }
  });
}

}  // namespace npu::gst
