#include "gst/base/filter.h"
#include "gst/base/video_frame.h"
#include "gst/export/home_assistant.h"
#include "gst/export/line_sink.h"
#include "gst/export/log_file.h"
#include "gst/export/metrics_file.h"
#include "gst/export/mqtt_settings.h"
#include "gst/export/qos_blocker.h"
#include "gst/export/snapshots.h"
#include "runtime/detections/json_line.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

enum Append : std::uint8_t { kAppendIfLive, kAlwaysAppend, kNeverAppend };
enum When : std::uint8_t { kAlways, kWithDetections, kWithEvents };

/// How long a pipeline that is being stopped waits for its last lines.
constexpr std::chrono::milliseconds kLongestStop{300};

class Export final : public Filter {
 public:
  explicit Export(const Context& context)
      : Filter(context), broker_(read_mqtt_settings(properties())) {
    const std::string location = properties().text("location");
    if (!broker_ && (!location.empty() || properties().number("post-messages") == 0)) {
      path_ = location.empty() ? "-" : location;
      LogFile::check(path_);
    }
    if (const std::string folder = properties().text("snapshots"); !folder.empty()) {
      snapshots_.emplace(element(), folder,
                         static_cast<std::uintmax_t>(properties().number("snapshots-size")) << 20U);
    }
    if (const std::string path = properties().text("metrics"); !path.empty())
      metrics_.emplace(element(), path);
    if (broker_) sink_.emplace(queue_, *broker_);
  }

  ~Export() override {
    const auto deadline = std::chrono::steady_clock::now() + kLongestStop;
    queue_->wait(0, std::nullopt, [&] { return std::chrono::steady_clock::now() > deadline; });
    queue_->close();
    if (queue_->counts().dropped > reported_losses_) post_warning(element(), describe_losses());
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    require_decoded(buffer, "npuexport");
    if (!qos_blocker_ && metrics_) metrics_->find_elements();
    if (!qos_blocker_) qos_blocker_.emplace(element());
    qos_blocker_->update();
    const Rectangle picture = visible_picture(buffer, info);
    FrameDetections detections = read_detections(buffer, picture);
    const gint64 time = is_live() ? find_capture_time(element(), buffer) : g_get_real_time();
    if (snapshots_)
      snapshots_->process(buffer, info, display, detections, {frames_, time, is_live()});
    if (metrics_) metrics_->note_frame(detections.boundaries);
    const bool has_news = !detections.events.empty() || !is_described_ ||
                          !std::ranges::equal(boundaries_, detections.boundaries, {},
                                              &Boundary::name, &Boundary::name);
    if (has_news) {
      boundaries_ = detections.boundaries;
      describe_sensors(true);
    }
    const UprightMapping mapping(display, picture);
    upright_ = mapping.upright();
    for (Annotation& box : detections.boxes) mapping.to_upright(box);
    send(detections, pts_of(buffer), time);
  }

  /// No frame comes to carry this event, so it gets a line of its own.
  void note_camera(bool is_online) override {
    if (metrics_) metrics_->find_elements();
    if (is_described_ || !is_online) describe_sensors(is_online);
    send({.events = {{is_online ? VideoEvent::Type::kOnline : VideoEvent::Type::kOffline}}},
         std::nullopt, g_get_real_time());
  }

  /// A camera goes on without its receiver, but a file's results are not done until they are there.
  void finish() override {
    if (snapshots_) snapshots_->finish(is_live());
    if (!open_sink()) return;
    wait_for_receiver(0);
    const LineCounts counts = queue_->counts();
    if (counts.dropped + counts.waiting == reported_losses_ || is_stopping()) return;
    reported_losses_ = counts.dropped + counts.waiting;
    if (!is_live()) throw describe_losses();
    post_warning(element(), describe_losses());
  }

  void flush() override {
    liveness_.forget();
    qos_blocker_.reset();
    if (snapshots_) snapshots_->flush();
  }

 private:
  bool is_live() { return liveness_.is_live(element()); }

  void send(const FrameDetections& detections, std::optional<std::uint64_t> pts, gint64 time) {
    const std::int64_t frame = frames_++;
    const auto when = static_cast<When>(properties().number("when"));
    const bool has_events = !detections.events.empty();
    const bool is_due =
        when == kAlways || has_events || (when == kWithDetections && !detections.boxes.empty());
    std::string text;
    if (is_due) {
      text = json_line({frame, pts, "", properties().text("stream"), detections.is_inferred,
                        detections.source_pts, is_live() ? format_time(time) : "",
                        detections.events, detections.boundaries},
                       upright_.width, upright_.height, detections.boxes);
    }
    if (open_sink()) {
      if (is_due) queue_->push({text, has_events});
      wait_for_receiver(is_live() ? G_MAXUINT64 : sink_->backlog());
    }
    if (is_due && properties().number("post-messages") != 0) {
      post_message(element(), gst_structure_new("npu-detections", "json", G_TYPE_STRING,
                                                text.c_str(), nullptr));
    }
  }

  void describe_sensors(bool is_camera_online) {
    is_described_ = true;
    if (!broker_ || properties().number("home-assistant") == 0) return;
    const std::string stream = properties().text("stream");
    queue_->set_states(describe_for_home_assistant(
        *broker_, stream.empty() ? broker_->topic : stream, boundaries_, is_camera_online));
  }

  /// Returns whether there is a sink. A file is opened only once the stream runs, so that a
  /// pipeline which fails to start leaves it as it was.
  bool open_sink() {
    if (!sink_ && !path_.empty()) {
      const auto append = static_cast<Append>(properties().number("append"));
      sink_.emplace(queue_, path_,
                    append == kAlwaysAppend || (append == kAppendIfLive && is_live()));
    }
    return sink_.has_value();
  }

  void wait_for_receiver(std::uint64_t most_waiting) {
    queue_->wait(most_waiting, is_live() ? std::optional(sink_->patience()) : std::nullopt,
                 [&] { return is_stopping(); });
    if (const std::optional<Error> warning = queue_->take_warning())
      post_warning(element(), *warning);
  }

  /// It repeats the cause, since an application that quits at an error may never read the warning.
  [[nodiscard]] Error describe_losses() const {
    const LineCounts counts = queue_->counts();
    const std::string trouble = queue_->trouble();
    return {fmt::format("{} of {} lines were dropped: {}", counts.dropped + counts.waiting,
                        counts.sent + counts.dropped + counts.waiting,
                        trouble.empty() ? "their receiver was too slow" : trouble),
            "See to the program or the broker that should take them.", Error::Kind::kWrite};
  }

  std::shared_ptr<LineQueue> queue_ = std::make_shared<LineQueue>([this](const LineCounts& counts) {
    properties().publish(
        "stats", gst_structure_new("npuexport-stats", "sent", G_TYPE_UINT64, counts.sent, "dropped",
                                   G_TYPE_UINT64, counts.dropped, "waiting", G_TYPE_UINT64,
                                   counts.waiting, nullptr));
  });
  std::optional<MqttAddress> broker_;
  std::string path_;  ///< Empty where the lines go to no file.
  std::optional<LineSink> sink_;
  std::optional<QosBlocker> qos_blocker_;
  std::optional<Snapshots> snapshots_;
  std::optional<MetricsFile> metrics_;
  Liveness liveness_;
  Rectangle upright_;                 ///< Of the last frame.
  std::vector<Boundary> boundaries_;  ///< As Home Assistant knows them.
  bool is_described_ = false;
  std::int64_t frames_ = 0;
  std::uint64_t reported_losses_ = 0;
};

std::vector<GParamSpec*> list_export_properties() {
  static constexpr auto kAppends = std::to_array<GEnumValue>(
      {{kAppendIfLive, "Appends for a live source, else replaces", "auto"},
       {kAlwaysAppend, "Appends", "true"},
       {kNeverAppend, "Replaces", "false"},
       {}});
  static constexpr auto kWhens = std::to_array<GEnumValue>(
      {{kAlways, "For every frame", "always"},
       {kWithDetections, "For a frame with boxes or events", "detections"},
       {kWithEvents, "For a frame with events", "events"},
       {}});
  return {
      g_param_spec_string("location", "Location",
                          "The file to write, mqtt[s]://HOST/TOPIC, or - for standard output, "
                          "which is the default without post-messages",
                          nullptr, kSetWhenStopped),
      g_param_spec_enum("append", "Append", "What becomes of the lines that the file has",
                        g_enum_register_static("GstNpuExportAppend", kAppends.data()),
                        kAppendIfLive, kSetWhenStopped),
      g_param_spec_string("password-file", "Password file",
                          "Its first line is the MQTT user's password; else NPU_MQTT_PASSWORD is",
                          nullptr, kSetWhenStopped),
      g_param_spec_string("ca-file", "Authorities",
                          "For mqtts, the certificates to trust in place of the system's", nullptr,
                          kSetWhenStopped),
      g_param_spec_string("certificate-file", "Certificate",
                          "For a broker that asks for the client's certificate", nullptr,
                          kSetWhenStopped),
      g_param_spec_string("key-file", "Key", "The private key of certificate-file", nullptr,
                          kSetWhenStopped),
      g_param_spec_boolean("status", "Status",
                           "Keeps online or, as a last will, offline in TOPIC/status", TRUE,
                           kSetWhenStopped),
      g_param_spec_boolean("home-assistant", "Home Assistant",
                           "Announces the camera, the lines and the zones as its sensors", FALSE,
                           kSetWhenStopped),
      g_param_spec_enum("when", "When", "Which frames get a line",
                        g_enum_register_static("GstNpuExportWhen", kWhens.data()), kAlways,
                        kSetAnyTime),
      g_param_spec_string("snapshots", "Snapshots", "A folder for a JPEG of each event", nullptr,
                          kSetWhenStopped),
      g_param_spec_int("snapshots-size", "Snapshots' size",
                       "The MiB beyond which the oldest snapshots are deleted", 1, G_MAXINT, 256,
                       kSetWhenStopped),
      g_param_spec_string(
          "metrics", "Metrics",
          "A text file for Prometheus, with the stats of the elements up to this one", nullptr,
          kSetWhenStopped),
      g_param_spec_string("stream", "Stream", "A name for each line's \"stream\" field", nullptr,
                          kSetAnyTime),
      g_param_spec_boolean("post-messages", "Post messages",
                           "Posts each line as the \"json\" field of an npu-detections message",
                           FALSE, kSetAnyTime),
      stats_property("Counts of the lines that were sent, were dropped, and are waiting")};
}

/// Dot dumps and `gst-launch-1.0 -v` show what the property gives.
void redact_location(std::string_view name, GValue* value) {
  if (name == "location" && g_value_get_string(value) != nullptr)
    g_value_set_string(value, hide_password(g_value_get_string(value)).c_str());
}

}  // namespace

constinit const ElementDescription kExport{"npuexport",
                                           "GstNpuExport",
                                           "Detection exporter",
                                           "Filter/Analyzer/Video",
                                           "Writes each frame's boxes and events as a line of JSON",
                                           false,
                                           list_export_properties,
                                           start_filter<Export>,
                                           nullptr,
                                           false,
                                           redact_location};

}  // namespace npu::gst
