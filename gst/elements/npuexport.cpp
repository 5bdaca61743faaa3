#include <gst/base/gstbasetransform.h>

#include "gst/base/filter.h"
#include "gst/base/video_frame.h"
#include "gst/export/line_sink.h"
#include "gst/export/log_file.h"
#include "gst/export/qos_blocker.h"
#include "gst/meta/frame_detections.h"
#include "runtime/detections/json_line.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

enum Append : std::uint8_t { kAppendIfLive, kAlwaysAppend, kNeverAppend };

/// How long a pipeline that is being stopped waits for its last lines.
constexpr std::chrono::milliseconds kLongestStop{300};

/// The address's own password comes first, then password-file's, then the environment's.
std::optional<std::string> find_password(const MqttAddress& address, const Properties& properties) {
  if (address.password) return address.password;
  if (const std::string path = properties.text("password-file"); !path.empty()) {
    const std::string text = read_text(path, "password file");
    return text.substr(0, text.find_first_of("\r\n"));
  }
  const gchar* variable = g_getenv("NPU_MQTT_PASSWORD");
  return variable == nullptr ? std::nullopt : std::optional<std::string>(variable);
}

class Export final : public Filter {
 public:
  explicit Export(const Context& context) : Filter(context) {
    const std::string location = properties().text("location");
    if (std::optional<MqttAddress> address = parse_location(location)) {
      address->password = find_password(*address, properties());
      sink_.emplace(queue_, *address);
    } else if (!location.empty() || properties().number("post-messages") == 0) {
      path_ = location.empty() ? "-" : location;
      LogFile::check(path_);
    }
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
    if (!qos_blocker_) qos_blocker_.emplace(element());
    qos_blocker_->update();
    const Rectangle picture = visible_picture(buffer, info);
    const UprightMapping mapping(display, picture);
    FrameDetections detections = read_detections(buffer, picture);
    for (Annotation& box : detections.boxes) mapping.to_upright(box);
    const std::string text =
        json_line({frames_++, pts_of(buffer), "", properties().text("stream"),
                   detections.is_inferred, detections.source_pts},
                  mapping.upright().width, mapping.upright().height, detections.boxes);
    if (open_sink()) {
      queue_->push(text);
      wait_for_receiver(is_live() ? G_MAXUINT64 : sink_->backlog());
    }
    if (properties().number("post-messages") == 0) return;
    GstStructure* content =
        gst_structure_new("npu-detections", "json", G_TYPE_STRING, text.c_str(), nullptr);
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), content));
  }

  /// A camera goes on without its receiver, but a file's results are not done until they are there.
  void finish() override {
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
  }

 private:
  bool is_live() { return liveness_.is_live(element()); }

  [[nodiscard]] bool is_stopping() const {
    return GST_PAD_IS_FLUSHING(GST_BASE_TRANSFORM_SRC_PAD(element()));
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

  [[nodiscard]] Error describe_losses() const {
    const LineCounts counts = queue_->counts();
    return {fmt::format("{} of {} lines were dropped", counts.dropped + counts.waiting, frames_),
            "Their receiver was away, refused them, or was too slow.", Error::Kind::kWrite};
  }

  std::shared_ptr<LineQueue> queue_ = std::make_shared<LineQueue>([this](const LineCounts& counts) {
    properties().publish(
        "stats", gst_structure_new("npuexport-stats", "sent", G_TYPE_UINT64, counts.sent, "dropped",
                                   G_TYPE_UINT64, counts.dropped, "waiting", G_TYPE_UINT64,
                                   counts.waiting, nullptr));
  });
  std::string path_;  ///< Empty where the lines go to no file.
  std::optional<LineSink> sink_;
  std::optional<QosBlocker> qos_blocker_;
  Liveness liveness_;
  std::int64_t frames_ = 0;
  std::uint64_t reported_losses_ = 0;
};

std::vector<GParamSpec*> list_export_properties() {
  static constexpr auto kAppends = std::to_array<GEnumValue>(
      {{kAppendIfLive, "Appends for a live source, else replaces", "auto"},
       {kAlwaysAppend, "Appends", "true"},
       {kNeverAppend, "Replaces", "false"},
       {}});
  return {
      g_param_spec_string("location", "Location",
                          "The file to write, mqtt://HOST/TOPIC, or - for standard output, "
                          "which is the default without post-messages",
                          nullptr, kSetWhenStopped),
      g_param_spec_enum("append", "Append", "What becomes of the lines that the file has",
                        g_enum_register_static("GstNpuExportAppend", kAppends.data()),
                        kAppendIfLive, kSetWhenStopped),
      g_param_spec_string("password-file", "Password file",
                          "Its first line is the MQTT user's password; else NPU_MQTT_PASSWORD is",
                          nullptr, kSetWhenStopped),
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
                                           "Writes each frame's boxes as a line of JSON",
                                           false,
                                           list_export_properties,
                                           start_filter<Export>,
                                           nullptr,
                                           false,
                                           redact_location};

}  // namespace npu::gst
