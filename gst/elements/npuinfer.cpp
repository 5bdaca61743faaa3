#include <gst/base/gstbasetransform.h>

#include <utility>

#include "gst/base/queries.h"
#include "gst/base/upstream.h"
#include "gst/infer/async_runner.h"
#include "gst/infer/picture_output.h"
#include "gst/infer/region_selector.h"
#include "gst/infer/statistics.h"
#include "gst/meta/analytics.h"

namespace npu::gst {
namespace {

enum Mode : std::uint8_t { kAutoMode, kEveryFrame, kLatest };
enum ReuseChoice : std::uint8_t { kAutoReuse, kReuseOn, kReuseOff };

/// A result does not ride on a frame that comes later than this after the one before.
constexpr GstClockTime kLongestPause = 2 * GST_SECOND;
/// The share of the time between frames that the model may take. Decoding and drawing need the
/// rest.
constexpr double kBusiestShare = 0.75;

class Infer final : public Filter {
 public:
  explicit Infer(const Context& context)
      : Filter(context),
        latency_(context.latency),
        mode_(static_cast<Mode>(properties().number("mode"))),
        replaces_frame_(properties().number("output") != 0),
        regions_(properties()),
        statistics_(properties()),
        runner_(context, statistics_, [&](const Model& model) {
          if (replaces_frame_) require_picture_output(model);
        }) {
    if (replaces_frame_ && (mode_ == kLatest || !regions_.is_whole())) {
      throw Error("output=picture makes each whole frame wait for its own result",
                  "Leave mode, tiles and input unset.");
    }
  }

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    choose_mode();
    const GstClockTime arrival = gst_util_get_timestamp();
    const bool follows_pause = note_time(pts_of(buffer).value_or(arrival));
    if (follows_pause && async_) {
      async_->flush();
      regions_.forget_objects();
    }
    const Rectangle picture = visible_picture(buffer, info);
    Request request{{}, regions_.plan(buffer, picture, display), {}, arrival, choose_reuse()};
    request.inference.least_wanted_score = least_wanted_score_;
    request.may_skip = is_live_ && !replaces_frame_;
    const bool is_idle = request.inference.is_idle;
    const bool is_due = !request.inference.parts.empty() &&
                        frames_++ % static_cast<std::int64_t>(properties().number("interval")) == 0;
    if (!wants_tensors_) request.wanted = ask_for_scores(element());
    const bool gives_tensors = regions_.is_whole() && !request.wanted.has_listener();
    if (request.wanted.has_listener())
      request.wanted.lowest =
          std::min<float>(request.wanted.lowest.value_or(1), *least_wanted_score_);
    Inference inference{request.inference.is_on_boxes, picture};
    bool skips_one = !is_due;
    if (async_) {
      // A result for boxes waits for a frame that has some.
      if (std::optional<Inference> late =
              request.inference.parts.empty() ? std::nullopt : async_->take()) {
        inference = std::move(*late);
        attach_late_result(inference, request.inference);
      }
      if (is_due)
        skips_one = async_->offer(MappedFrame(buffer, info, GST_MAP_READ), std::move(request));
      // If the next frame is as long in coming, the result would be too old to ride on it.
      if (is_due && follows_pause) {
        async_->wait();
        inference = async_->take().value_or(inference);
      }
    } else if (is_due) {
      inference = infer_now(buffer, info, std::move(request));
    }
    statistics_.count_frame(skips_one);
    inference.model = runner_.model();
    inference.is_idle = is_idle;
    if (!replaces_frame_) attach(buffer, picture, std::move(inference), gives_tensors);
  }

  /// A file's next run is to start in integers. A stream that was cut short must end at once.
  void finish() override {
    gint64 duration = -1;
    gst_pad_peer_query_duration(GST_BASE_TRANSFORM_SINK_PAD(element()), GST_FORMAT_TIME, &duration);
    const bool is_whole = static_cast<gint64>(last_time_.value_or(0) + kLongestPause) >= duration;
    if (is_whole && !is_live_ && !async_) runner_.finish([&] { return is_stopping(); });
  }

  void flush() override {
    if (async_) async_->flush();
    regions_.forget_objects();
    runner_.forget_frames();
    liveness_.forget();
    last_time_.reset();
    frames_ = 0;
  }

  void announce_tensors(GstStructure* caps) override {
    const std::shared_ptr<const Model> model = runner_.model();
    gst::announce_tensors(model ? *model : Model(), caps);
    wants_tensors_ = true;
  }

 private:
  void choose_mode() {
    is_live_ = liveness_.is_live(element());
    if (mode_ != kLatest && (mode_ != kAutoMode || !is_live_ || replaces_frame_)) {
      async_.reset();
    } else if (!async_) {
      async_.emplace(runner_, [&](const Request& done) {
        if (!done.inference.parts.empty())
          statistics_.count_result(done.arrival, done.computed_share);
      });
    }
  }

  /// Boxes move, and tiles that share one history have nothing in common.
  [[nodiscard]] Reuse choose_reuse() const {
    const auto choice = static_cast<ReuseChoice>(properties().number("reuse"));
    if (regions_.is_on_boxes()) return Reuse::kNone;
    if (choice == kReuseOn || (choice == kAutoReuse && is_live_)) return Reuse::kLossy;
    return regions_.is_whole() ? Reuse::kExact : Reuse::kNone;
  }

  /// Returns whether the stream has paused since the last frame, or has jumped far back.
  bool note_time(GstClockTime time) {
    const GstClockTime last = std::exchange(last_time_, time).value_or(time);
    return std::max(time, last) - std::min(time, last) > kLongestPause;
  }

  Inference infer_now(GstBuffer* buffer, const GstVideoInfo& info, Request request) {
    {
      const MappedFrame frame(buffer, info, replaces_frame_ ? GST_MAP_READWRITE : GST_MAP_READ);
      request.frame = frame.frame(converted_pixels_);
      runner_.run({}, [&] { return &request; });
      if (replaces_frame_) {
        write_picture(*request.inference.parts[0].results, request.frame,
                      request.inference.display.orientation(), frame);
      }
    }
    if (request.inference.parts.empty()) return std::move(request.inference);
    const GstClockTime taken = statistics_.count_result(request.arrival, request.computed_share);
    if (is_live_) keep_up(taken, info);
    return std::move(request.inference);
  }

  /// Sets QoS and latency for a live stream whose frames wait for their results.
  void keep_up(GstClockTime taken, const GstVideoInfo& info) {
    // A model that is slower than the camera must drop the frames that its sink would.
    const double allowed = properties().number("interval") * GST_SECOND * info.fps_d;
    gst_base_transform_set_qos_enabled(
        GST_BASE_TRANSFORM(element()),
        static_cast<gboolean>(info.fps_n == 0 ||
                              static_cast<double>(taken) * info.fps_n > kBusiestShare * allowed));
    // With a quarter to spare, and anew only when it is well off, since each report stirs the
    // pipeline.
    if (taken <= latency_ && 2 * taken + GST_MSECOND >= latency_) return;
    latency_ = taken + taken / 4 + GST_MSECOND;
    gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
  }

  void attach(GstBuffer* buffer, const Rectangle& picture, Inference inference,
              bool gives_tensors) const {
    const Mapping mapping =
        Mapping::between(to_box({0, 0, inference.picture.width, inference.picture.height}),
                         to_box({0, 0, picture.width, picture.height}));
    if (gives_tensors && !inference.parts.empty() && inference.parts[0].results->least_score == 0)
      add_tensors(buffer, *inference.parts[0].results, {inference.display, picture});
    InferenceMeta::attach(buffer, std::make_shared<const Inference>(std::move(inference)),
                          {picture, mapping, origin_});
  }

  std::atomic<GstClockTime>& latency_;
  Mode mode_;
  bool replaces_frame_;
  RegionSelector regions_;
  Statistics statistics_;
  ModelRunner runner_;
  std::optional<AsyncRunner> async_;
  Liveness liveness_;
  bool is_live_ = false;
  std::optional<GstClockTime> last_time_;
  std::vector<std::uint8_t> converted_pixels_;
  std::shared_ptr<WeakElement> origin_ = std::make_shared<WeakElement>(element());
  std::shared_ptr<std::atomic<float>> least_wanted_score_ = std::make_shared<std::atomic<float>>(1);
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
  static constexpr auto kReuses = std::to_array<GEnumValue>(
      {{kAutoReuse, "on for a live source, else off", "auto"},
       {kReuseOn, "Keeps what has hardly changed since the frame before", "on"},
       {kReuseOff, "Keeps only what has not changed at all", "off"},
       {}});
  static constexpr auto kInputs = std::to_array<GEnumValue>(
      {{0, "The frame", "frame"}, {1, "Each box that the frame has", "boxes"}, {}});
  static constexpr auto kOutputs = std::to_array<GEnumValue>(
      {{0, "Attached to the frame", "tensors"}, {1, "In place of the frame", "picture"}, {}});
  return {g_param_spec_string("model-file", "Model file",
                              "A .npu file, or an .onnx that calibrates itself. Setting it while "
                              "playing swaps the model at the next frame",
                              nullptr, kSetAnyTime),
          g_param_spec_string("compile-options", "Compile options",
                              "For the next .onnx that is opened: options of `npu compile`",
                              nullptr, kSetAnyTime),
          g_param_spec_string("device", "Device", "auto, or a device that `npu doctor` lists",
                              "auto", kSetWhenStopped),
          g_param_spec_int("threads", "Threads", "Threads to use; 0 for one on each processor", 0,
                           kMaxThreads, 0, kSetWhenStopped),
          g_param_spec_int("interval", "Interval", "Infers every Nth frame", 1, G_MAXINT, 1,
                           kSetAnyTime),
          g_param_spec_enum("mode", "Mode", "Whether the video waits for the model",
                            g_enum_register_static("GstNpuInferMode", kModes.data()), kAutoMode,
                            kSetWhenStopped),
          g_param_spec_enum(
              "reuse", "Reuse", "How much of a fixed camera's last frame is not computed again",
              g_enum_register_static("GstNpuInferReuse", kReuses.data()), kAutoReuse, kSetAnyTime),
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
          stats_property(
              "Counts of frames, inferred and skipped; results a second as rate; latency in "
              "nanoseconds; the computed-share of the MACs; the model's stage and precision")};
}

}  // namespace

constinit const ElementDescription kInfer{
    "npuinfer", "GstNpuInfer", "Neural network inference", "Filter/Analyzer/Video",
    "Runs a model on frames, and attaches its tensors", true, list_infer_properties,
    start_filter<Infer>,
    // The elements after this one decode its model, and not an earlier one's.
    [](GstQuery* query, Properties& /*properties*/) { return find_model_offer(query) == nullptr; },
    true};

}  // namespace npu::gst
