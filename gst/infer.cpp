#include <gst/base/gstbasetransform.h>

#include "gst/analytics.h"
#include "gst/background.h"
#include "gst/framing.h"
#include "gst/picture_output.h"
#include "gst/statistics.h"

namespace npu::gst {
namespace {

enum Mode : std::uint8_t { kAutoMode, kEveryFrame, kLatest };

class Infer final : public Filter {
 public:
  explicit Infer(const Context& context)
      : Filter(context),
        latency_(context.latency),
        mode_(static_cast<Mode>(properties().number("mode"))),
        replaces_frame_(properties().number("output") != 0),
        framing_(properties()),
        statistics_(properties()),
        runner_(context, [&](const Model& model) {
          if (replaces_frame_) require_picture_output(model);
        }) {
    if (replaces_frame_ && (mode_ == kLatest || !framing_.is_whole())) {
      throw Error("output=picture makes each whole frame wait for its own result",
                  "Leave mode, tiles and input unset.");
    }
  }

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    if (!is_live_) choose_mode();
    const Rectangle picture = visible_picture(buffer, info);
    Request request{{}, framing_.plan(buffer, picture), {}, gst_util_get_timestamp()};
    const bool has_parts = !request.inference.parts.empty();
    const bool is_due =
        has_parts && frames_++ % static_cast<std::int64_t>(properties().number("interval")) == 0;
    if (!wants_tensors_) request.wanted = ask_for_scores(element());
    const bool gives_tensors = framing_.is_whole() && !request.wanted.has_listener();
    Inference inference{request.inference.is_on_boxes, picture};
    bool skips_one = !is_due;
    if (background_) {
      // A result for boxes waits for a frame that has some.
      if (std::optional<Inference> late = has_parts ? background_->take() : std::nullopt) {
        inference = std::move(*late);
        inference.is_late = true;
      }
      if (is_due)
        skips_one = background_->offer(MappedFrame(buffer, info, GST_MAP_READ), std::move(request));
    } else if (is_due) {
      inference = infer_now(buffer, info, std::move(request));
    }
    statistics_.count_frame(skips_one);
    if (!replaces_frame_) attach(buffer, picture, std::move(inference), gives_tensors);
  }

  void flush() override {
    if (background_) background_->flush();
    is_live_.reset();
    frames_ = 0;
  }

  void announce_tensors(GstStructure* caps) override {
    gst::announce_tensors(runner_.shared()->session().model(), caps);
    wants_tensors_ = true;
  }

 private:
  void choose_mode() {
    GstQuery* query = gst_query_new_latency();
    gboolean is_live = FALSE;
    if (gst_pad_peer_query(GST_BASE_TRANSFORM_SINK_PAD(element()), query) != FALSE)
      gst_query_parse_latency(query, &is_live, nullptr, nullptr);
    gst_query_unref(query);
    is_live_ = is_live != FALSE;
    if (mode_ == kLatest || (mode_ == kAutoMode && is_live != FALSE && !replaces_frame_)) {
      if (!background_)
        background_.emplace(runner_,
                            [&](const Request& done) { statistics_.count_result(done.arrival); });
    } else {
      background_.reset();
      // A live stream that falls behind drops the frames that its sink would.
      if (is_live != FALSE) gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(element()), TRUE);
    }
  }

  Inference infer_now(GstBuffer* buffer, const GstVideoInfo& info, Request request) {
    {
      const MappedFrame frame(buffer, info, replaces_frame_ ? GST_MAP_READWRITE : GST_MAP_READ);
      request.frame = frame.frame();
      runner_.run({}, [&] { return &request; });
      if (replaces_frame_) write_picture(*request.inference.parts[0].results, frame);
    }
    report_latency(statistics_.count_result(request.arrival));
    return std::move(request.inference);
  }

  /// With a quarter to spare, and anew only when it is well off, since each report stirs the
  /// pipeline.
  void report_latency(GstClockTime measured) {
    if (is_live_ != true || (measured <= latency_ && 2 * measured + GST_MSECOND >= latency_))
      return;
    latency_ = measured + measured / 4 + GST_MSECOND;
    gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
  }

  static void attach(GstBuffer* buffer, const Rectangle& picture, Inference inference,
                     bool gives_tensors) {
    const Mapping mapping =
        Mapping::between(to_box({0, 0, inference.picture.width, inference.picture.height}),
                         to_box({0, 0, picture.width, picture.height}));
    if (gives_tensors && !inference.parts.empty() && inference.parts[0].results->least_score == 0)
      add_tensors(buffer, *inference.parts[0].results, mapping);
    InferenceMeta::attach(buffer, std::make_shared<const Inference>(std::move(inference)),
                          {picture, mapping});
  }

  std::atomic<GstClockTime>& latency_;
  Mode mode_;
  bool replaces_frame_;
  Framing framing_;
  Statistics statistics_;
  ModelRunner runner_;
  std::optional<Background> background_;
  std::optional<bool> is_live_;
  bool wants_tensors_ = false;
  std::int64_t frames_ = 0;
};

std::vector<GParamSpec*> list_infer_properties() {
  static constexpr auto kModes = std::to_array<GEnumValue>(
      {{kAutoMode, "latest for a live source, else every-frame", "auto"},
       {kEveryFrame, "Each frame waits for its own result", "every-frame"},
       {kLatest, "The newest frame is inferred, and its result rides on the next one out",
        "latest"},
       {}});
  static constexpr auto kInputs = std::to_array<GEnumValue>(
      {{0, "The frame", "frame"}, {1, "Each box that the frame has", "boxes"}, {}});
  static constexpr auto kOutputs = std::to_array<GEnumValue>(
      {{0, "Attached to the frame", "tensors"}, {1, "In place of the frame", "picture"}, {}});
  return {
      g_param_spec_string("model-file", "Model file",
                          "A .npu file. Setting it while playing swaps the model at the next frame",
                          nullptr, kSetAnyTime),
      g_param_spec_string("device", "Device", "auto, or a device that `npu doctor` lists", "auto",
                          kSetWhenStopped),
      g_param_spec_int("threads", "Threads", "Threads to use; 0 for one on each processor", 0,
                       kMaxThreads, 0, kSetWhenStopped),
      g_param_spec_int("interval", "Interval", "Infers every Nth frame", 1, G_MAXINT, 1,
                       kSetAnyTime),
      g_param_spec_enum("mode", "Mode", "Whether the video waits for the model",
                        g_enum_register_static("GstNpuInferMode", kModes.data()), kAutoMode,
                        kSetWhenStopped),
      g_param_spec_string("tiles", "Tiles",
                          "Columns and rows, as 3x2, of overlapping parts that are inferred "
                          "besides the whole frame",
                          nullptr, kSetWhenStopped),
      g_param_spec_enum("input", "Input", "What the model sees",
                        g_enum_register_static("GstNpuInferInput", kInputs.data()), 0,
                        kSetWhenStopped),
      g_param_spec_string(
          "input-classes", "Input classes",
          "With input=boxes, only those of these labels or numbers, with commas between them",
          nullptr, kSetWhenStopped),
      g_param_spec_enum("output", "Output", "Where the model's result goes",
                        g_enum_register_static("GstNpuInferOutput", kOutputs.data()), 0,
                        kSetWhenStopped),
      stats_property("Counts of frames, inferred and skipped; results a second as rate; latency in "
                     "nanoseconds")};
}

}  // namespace

constinit const ElementDescription kInfer{
    "npuinfer",
    "GstNpuInfer",
    "Neural network inference",
    "Filter/Analyzer/Video",
    "Runs a compiled model on frames, and attaches its tensors",
    kPixelCaps,
    list_infer_properties,
    start_filter<Infer>,
    nullptr,
    true};

}  // namespace npu::gst
