#include "gst/infer/model_runner.h"

#include "gst/base/queries.h"
#include "gst/infer/straighten.h"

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
  shared_ = load();
}

std::shared_ptr<StreamPool> ModelRunner::shared() const {
  const std::lock_guard lock(mutex_);
  return shared_;
}

std::shared_ptr<StreamPool> ModelRunner::load() const {
  const Properties& properties = context_.properties;
  const std::string path = properties.text("model-file");
  if (path.empty())
    throw Error("npuinfer has no model", "Set model-file to a .npu file that `npu compile` wrote.");
  std::shared_ptr<StreamPool> opened = StreamPool::open(
      path, {properties.text("device"), static_cast<int>(properties.number("threads"))});
  const Model& model = opened->model();
  if (!model.preprocessing) {
    throw Error(fmt::format("the model \"{}\" takes tensors, not pictures", path),
                "Run it with `npu run` on .npy or .npz files. If it is a model of pictures, "
                "compile it again with its --mean and --std.");
  }
  if (shared_ && shared_->model().head && !model.head) {
    throw Error(
        fmt::format(
            "the model \"{}\" has no head, and so cannot give the boxes that the running one does",
            path),
        "Stop the pipeline to change to it.");
  }
  check_(model);
  if (shared_) offer_model(context_.element, model);
  GST_INFO_OBJECT(context_.element, "%s runs on %s with %d threads", path.c_str(),
                  opened->engine().device->info.variant.c_str(), opened->engine().threads);
  return opened;
}

void ModelRunner::run(const std::stop_token& stop, const std::function<Request*()>& fetch) {
  std::optional<Request*> fetched;
  const auto serve = [&](Stream& stream) {
    if (!fetched) fetched = fetch();
    if (*fetched != nullptr) infer(stream, **fetched, stop);
  };
  if (context_.properties.take_change("model-file")) {
    // A model may also turn out not to fit the frames, so the old one stays until it has run.
    try {
      std::shared_ptr<StreamPool> candidate = load();
      candidate->take_turn(stop, serve);
      const std::lock_guard lock(mutex_);
      shared_.swap(candidate);
      return;
    } catch (const Error& error) {
      warn_of_refusal(context_.element, error);
    }
  }
  shared()->take_turn(stop, serve);
}

void ModelRunner::infer(Stream& stream, Request& request, const std::stop_token& stop) {
  stream.skip_boxes_up_to(request.wanted.least(stream.model().thresholds.score));
  std::vector<Inference::Part>& parts = request.inference.parts;
  const std::size_t lossy = request.reuse == Reuse::kLossy ? parts.size() : 0;
  if (histories_.size() != lossy) histories_.clear();
  while (histories_.size() < lossy) histories_.emplace_back(Reuse::kLossy);
  if (forgets_.exchange(false)) std::ranges::for_each(histories_, &History::forget);
  request.computed_share = 0;
  for (Inference::Part& part : parts) {
    stream.continue_from(lossy > 0                        ? &histories_[&part - parts.data()]
                         : request.reuse == Reuse::kExact ? &stream.exact_history()
                                                          : nullptr);
    Frame frame = request.frame;
    frame.area = {frame.area.x + part.area.x, frame.area.y + part.area.y, part.area.width,
                  part.area.height};
    const std::shared_ptr<Results> results = pool_->take();
    frame = request.inference.display.upright(frame);
    std::vector<std::uint8_t> straightened;
    if (stream.model().has_task(TaskHead::Task::kText) && part.box &&
        part.box->polygon.size() == 4) {
      Annotation line = *part.box;
      Mapping{1, 1, -1.0 * part.area.x, -1.0 * part.area.y}.apply(line);
      UprightMapping(request.inference.display, part.area).to_upright(line);
      frame = straighten(frame, line.polygon, straightened);
    }
    stream.run(frame, *results);
    part.results = results;
    request.computed_share += stream.computed_share() / static_cast<double>(parts.size());
    if (stop.stop_requested()) return;
  }
}

}  // namespace npu::gst
