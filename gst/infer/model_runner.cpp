#include "gst/infer/model_runner.h"

#include "gst/base/queries.h"
#include "gst/infer/straighten.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

std::vector<std::string> split_options(const std::string& text) {
  if (trim(text).empty()) return {};
  gchar** words = nullptr;
  gint count = 0;
  if (g_shell_parse_argv(text.c_str(), &count, &words, nullptr) == FALSE) {
    throw Error("compile-options has a quote that is not closed",
                "Write options of `npu compile` as a shell takes them.");
  }
  std::vector<std::string> options(words, words + count);
  g_strfreev(words);
  return options;
}

/// What the model is to see of a part: upright and, for a line of text, level.
Frame cut_part(const Request& request, const Inference::Part& part, const Model& model,
               std::vector<std::uint8_t>& straightened) {
  Frame frame = request.frame;
  frame.area = {frame.area.x + part.area.x, frame.area.y + part.area.y, part.area.width,
                part.area.height};
  frame = request.inference.display.upright(frame);
  if (!model.has_task(TaskHead::Task::kText) || !part.box || part.box->polygon.size() != 4)
    return frame;
  Annotation line = *part.box;
  Mapping{1, 1, -1.0 * part.area.x, -1.0 * part.area.y}.apply(line);
  UprightMapping(request.inference.display, part.area).to_upright(line);
  return straighten(frame, line.polygon, straightened);
}

}  // namespace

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

ModelRunner::ModelRunner(const Filter::Context& context, Statistics& statistics, Check check)
    : context_(context),
      statistics_(statistics),
      check_(std::move(check)),
      pool_(std::make_shared<ResultsPool>()) {
  context_.properties.take_change("model-file");
  source_ = load();
  publish();
}

std::shared_ptr<const Model> ModelRunner::model() const {
  const std::lock_guard lock(mutex_);
  return model_;
}

std::unique_ptr<ModelSource> ModelRunner::load() const {
  const Properties& properties = context_.properties;
  const std::string path = properties.text("model-file");
  if (path.empty())
    throw Error("npuinfer has no model", "Set model-file to an .onnx or a .npu file.");
  auto opened = std::make_unique<ModelSource>(
      ModelFile::read(path), split_options(properties.text("compile-options")),
      EngineOptions{properties.text("device"), static_cast<int>(properties.number("threads"))},
      ModelSource::Streams::kShared);
  if (opened->stage() != Stage::kSearching) check_fit(opened->model());
  const Engine& engine = opened->pool()->engine();
  GST_INFO_OBJECT(context_.element, "%s runs on %s with %d threads", path.c_str(),
                  engine.device->info.variant.c_str(), engine.threads);
  return opened;
}

void ModelRunner::check_fit(const Model& model) const {
  const std::string path = context_.properties.text("model-file");
  if (!model.preprocessing) {
    throw Error(fmt::format("the model \"{}\" takes tensors, not pictures", path),
                "Run it with `npu run` on .npy or .npz files. If it is a model of pictures, "
                "compile it again with its --mean and --std.");
  }
  if (model_ && model_->head && !model.head) {
    throw Error(
        fmt::format(
            "the model \"{}\" has no head, and so cannot give the boxes that the running one does",
            path),
        "Stop the pipeline to change to it.");
  }
  check_(model);
  if (model_) offer_model(context_.element, model);
}

void ModelRunner::publish() {
  const Stage stage = source_->stage();
  if (stage != Stage::kSearching) {
    const std::lock_guard lock(mutex_);
    model_ = source_->pool()->engine().model;
  }
  for (const std::string& text : source_->take_warnings())
    post_warning(context_.element, Error(text, "The video goes on."));
  if (std::exchange(stage_, stage) == stage) return;
  statistics_.note_stage(stage);
  if (!source_->calibrates()) return;
  GST_INFO_OBJECT(context_.element, "%s", describe_stage(stage));
  post_message(context_.element,
               gst_structure_new("npu-model", "stage", G_TYPE_STRING, stage_name(stage),
                                 "precision", G_TYPE_STRING, precision_name(stage), nullptr));
}

void ModelRunner::finish(const std::function<bool()>& is_cancelled) {
  source_->finish(is_cancelled);
  publish();
}

void ModelRunner::run(const std::stop_token& stop, const std::function<Request*()>& fetch) {
  std::optional<Request*> fetched;
  const auto fetch_once = [&] { return *(fetched = fetched ? *fetched : fetch()); };
  if (context_.properties.take_change("model-file")) {
    // A model may also turn out not to fit the frames, so the old one stays until it has run.
    try {
      std::unique_ptr<ModelSource> candidate = load();
      serve(*candidate, stop, fetch_once);
      source_ = std::move(candidate);
      stage_.reset();
      publish();
      return;
    } catch (const Error& error) {
      warn_of_refusal(context_.element, error);
    }
  }
  serve(*source_, stop, fetch_once);
  publish();
}

void ModelRunner::serve(ModelSource& source, const std::stop_token& stop,
                        const std::function<Request*()>& fetch) {
  const auto observe = [&] {
    const Request* request = fetch();
    if (request == nullptr) return;
    std::vector<std::uint8_t> straightened;
    for (const Inference::Part& part : request->inference.parts)
      source.observe(cut_part(*request, part, source.model(), straightened), stop);
  };
  const bool was_searching = source.stage() == Stage::kSearching;
  if (was_searching) {
    Request* request = fetch();
    if (request == nullptr) return;
    observe();
    if (const auto obstacle = source.find_obstacle(request->wanted.has_listener())) {
      if (!request->may_skip || &source != source_.get()) throw Error(*obstacle);
      if (!std::exchange(has_told_obstacle_, true)) {
        post_warning(
            context_.element,
            {obstacle->what(), obstacle->advice() + " Until then, npuinfer keeps looking."});
      }
      request->inference.parts.clear();
      return;
    }
    check_fit(source.model());
  }
  bool has_run = false;
  source.pool()->take_turn(stop, [&](Stream& stream) {
    has_run = fetch() != nullptr;
    if (has_run) infer(stream, *fetch(), stop);
  });
  if (has_run && !was_searching && source.calibrates()) observe();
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
    const std::shared_ptr<Results> results = pool_->take();
    std::vector<std::uint8_t> straightened;
    stream.run(cut_part(request, part, stream.model(), straightened), *results);
    part.results = results;
    request.computed_share += stream.computed_share() / static_cast<double>(parts.size());
    if (stop.stop_requested()) return;
  }
}

}  // namespace npu::gst
