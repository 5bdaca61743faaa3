#include "gst/filter.h"
#include "gst/meta.h"
#include "gst/score_query.h"
#include "gst/video_frame.h"
#include "runtime/format/binary.h"
#include "runtime/session/session.h"

namespace npu::gst {
namespace {

/// Results come back here when the last buffer that carries them is gone, so that a running stream
/// allocates no tensors.
class ResultsPool : public std::enable_shared_from_this<ResultsPool> {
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

class Infer final : public Filter {
 public:
  explicit Infer(const Context& context) : Filter(context) {
    properties().take_change("model-file");
    load();
  }

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    try {
      if (properties().take_change("model-file")) load();
    } catch (const Error& error) {
      warn(error);
    }
    session_->skip_boxes_up_to(ask_for_least_score(element(), session_->model().thresholds.score));
    const std::shared_ptr<Results> results = pool_->take();
    session_->run(MappedFrame(buffer, info, GST_MAP_READ).frame(), *results);
    attach_results(buffer, results);
  }

 private:
  void load() {
    const std::string path = properties().text("model-file");
    if (path.empty())
      throw Error("npuinfer has no model",
                  "Set model-file to a .npu file that `npu compile` wrote.");
    const std::shared_ptr<const Model> model = load_binary(path);
    if (!model->preprocessing) {
      throw Error(fmt::format("the model \"{}\" takes tensors, not pictures", path),
                  "Run it with `npu run` on .npy or .npz files.");
    }
    session_ = std::make_unique<Session>(
        model, SessionOptions{properties().text("device"),
                              static_cast<int>(properties().number("threads"))});
    GST_INFO_OBJECT(element(), "%s runs on %s with %d threads", path.c_str(),
                    std::string(session_->device().variant()).c_str(), session_->threads());
  }

  std::unique_ptr<Session> session_;
  std::shared_ptr<ResultsPool> pool_ = std::make_shared<ResultsPool>();
};

std::vector<GParamSpec*> list_infer_properties() {
  return {
      g_param_spec_string("model-file", "Model file",
                          "A .npu file. Setting it while playing swaps the model at the next frame",
                          nullptr, kSetAnyTime),
      g_param_spec_string("device", "Device", "auto, or a device that `npu doctor` lists", "auto",
                          kSetWhenStopped),
      g_param_spec_int("threads", "Threads", "Threads to use; 0 for one on each processor", 0,
                       kMaxThreads, 0, kSetWhenStopped)};
}

}  // namespace

constinit const ElementDescription kInfer{
    "npuinfer",
    "GstNpuInfer",
    "Neural network inference",
    "Filter/Analyzer/Video",
    "Runs a compiled model on each frame, and attaches its tensors",
    kPixelCaps,
    list_infer_properties,
    start_filter<Infer>};

}  // namespace npu::gst
