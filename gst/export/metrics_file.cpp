#include "gst/export/metrics_file.h"

#include <fstream>
#include <map>

#include "gst/base/filter.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

constexpr std::chrono::seconds kMetricsInterval{5};
constexpr std::string_view kMetricsMark = "# written by gst-npu";

struct MetricKind {
  const char* structure;
  const char* field;
  const char* name;  ///< A counter's ends in _total.
  const char* help;
  double scale = 1;
};

constexpr auto kMetricKinds = std::to_array<MetricKind>({
    {"npucamera-stats", "online", "npu_camera_online", "Whether the camera gives frames"},
    {"npucamera-stats", "outages", "npu_camera_outages_total", "Times that the camera was lost"},
    {"npuinfer-stats", "frames", "npu_frames_total", "Frames that have passed"},
    {"npuinfer-stats", "inferred", "npu_inferred_frames_total", "Frames that were inferred"},
    {"npuinfer-stats", "skipped", "npu_skipped_frames_total", "Frames that were not inferred"},
    {"npuinfer-stats", "rate", "npu_results_per_second", "The recent rate of results"},
    {"npuinfer-stats", "latency", "npu_latency_seconds", "From a frame to its result", 1e-9},
    {"npuinfer-stats", "computed-share", "npu_computed_ratio", "The MACs that were not reused"},
    {"npuinfer-stats", "stage", "npu_model_info", "The stage of the model"},
    {"npuevents-stats", "events", "npu_events_total", "Events of all types"},
    {"npuexport-stats", "sent", "npu_sent_lines_total", "Lines that were delivered"},
    {"npuexport-stats", "dropped", "npu_dropped_lines_total", "Lines that were lost"},
    {"npuexport-stats", "waiting", "npu_waiting_lines", "Lines that wait for their receiver"},
});

std::string format_label(std::string_view key, std::string_view value) {
  std::string text = fmt::format("{}=\"", key);
  for (const char letter : valid_utf8(value)) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

/// Prometheus wants the samples of each metric together.
class MetricsText {
 public:
  explicit MetricsText(std::string common) : common_(std::move(common)) {}

  void add(std::string_view name, const char* help, const std::string& labels, double value) {
    std::string& text = families_[std::string(name)];
    if (text.empty()) {
      text = fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    }
    text +=
        fmt::format("{}{{{}{}{}}} {}\n", name, common_, labels.empty() ? "" : ",", labels, value);
  }

  void add_stats(GstElement* element) {
    GstStructure* stats = nullptr;
    g_object_get(element, "stats", &stats, nullptr);
    if (stats == nullptr) return;
    const std::string label = format_label("element", GST_ELEMENT_NAME(element));
    for (const MetricKind& kind : kMetricKinds) {
      if (gst_structure_has_name(stats, kind.structure) == FALSE) continue;
      const GValue* value = gst_structure_get_value(stats, kind.field);
      if (G_VALUE_HOLDS_STRING(value)) {
        add(kind.name, kind.help, label + "," + format_label(kind.field, g_value_get_string(value)),
            1);
        continue;
      }
      add(kind.name, kind.help, label,
          kind.scale * (G_VALUE_HOLDS_BOOLEAN(value) ? g_value_get_boolean(value)
                        : G_VALUE_HOLDS_DOUBLE(value)
                            ? g_value_get_double(value)
                            : static_cast<double>(g_value_get_uint64(value))));
    }
    gst_structure_free(stats);
  }

  [[nodiscard]] std::string finish() const {
    std::string text = fmt::format("{}\n", kMetricsMark);
    for (const auto& [name, family] : families_) text += family;
    return text;
  }

 private:
  std::string common_;
  std::map<std::string, std::string> families_;
};

}  // namespace

MetricsFile::MetricsFile(GstElement* exporter, std::string path)
    : exporter_(exporter), path_(std::move(path)) {
  check_writable(path_);
  if (std::string first;
      !is_stream(path_) && std::getline(std::ifstream(path_), first) && first != kMetricsMark) {
    throw Error(fmt::format("\"{}\" holds something else than our metrics", path_),
                "Set metrics to another file, or delete this one first.", Error::Kind::kOpenWrite);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (bool is_last = false; !is_last; write()) {
      std::condition_variable_any().wait_for(lock, stop, kMetricsInterval, [] { return false; });
      is_last = stop.stop_requested();
    }
  });
}

void MetricsFile::find_elements() {
  std::vector<Ref<GstElement>> ours;
  for (UpstreamPad& each : list_upstream(exporter_)) {
    if (each.element &&
        std::string_view(G_OBJECT_TYPE_NAME(each.element.get())).starts_with("GstNpu") &&
        g_object_class_find_property(G_OBJECT_GET_CLASS(each.element.get()), "stats") != nullptr)
      ours.push_back(std::move(each.element));
  }
  const std::lock_guard lock(mutex_);
  elements_.swap(ours);
}

void MetricsFile::note_frame(const std::vector<Boundary>& boundaries) {
  const std::lock_guard lock(mutex_);
  boundaries_ = boundaries;
  last_frame_ = g_get_real_time();
}

std::string MetricsFile::format() const {
  // The files of several cameras are read together, and no two may have the same labels.
  gchar* stream = nullptr;
  g_object_get(exporter_, "stream", &stream, nullptr);
  MetricsText text(format_label(
      "stream", stream != nullptr ? stream : std::filesystem::path(path_).stem().string()));
  g_free(stream);
  text.add_stats(exporter_);
  const std::lock_guard lock(mutex_);
  for (const Ref<GstElement>& element : elements_) text.add_stats(element.get());
  text.add("npu_last_frame_timestamp_seconds", "When the last frame came", "",
           static_cast<double>(last_frame_) / G_USEC_PER_SEC);
  for (const Boundary& each : boundaries_) {
    if (!each.is_line()) {
      text.add("npu_zone_objects", "Objects in a zone", format_label("zone", each.name),
               each.inside);
      continue;
    }
    for (const auto& [side, count] : {std::pair{"left", each.left}, {"right", each.right}}) {
      text.add("npu_crossings_total", "Objects that have crossed a line",
               format_label("line", each.name) + "," + format_label("direction", side),
               static_cast<double>(count));
    }
  }
  return text.finish();
}

void MetricsFile::write() try {
  write_file(path_, format());
  is_failing_ = false;
} catch (const std::exception&) {
  if (!std::exchange(is_failing_, true)) post_warning(exporter_, current_error());
}

}  // namespace npu::gst
