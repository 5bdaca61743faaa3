#include "gst/base/filter.h"
#include "gst/base/frame_time.h"
#include "gst/base/video_frame.h"
#include "gst/meta/event_message.h"
#include "gst/meta/frame_detections.h"
#include "runtime/events/boundaries.h"
#include "runtime/events/event_detector.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

GstStructure* describe_counts(const std::vector<Boundary>& boundaries, guint64 events) {
  GstStructure* stats =
      gst_structure_new("npuevents-stats", "events", G_TYPE_UINT64, events, nullptr);
  for (const bool are_lines : {true, false}) {
    GValue list = G_VALUE_INIT;
    g_value_init(&list, GST_TYPE_ARRAY);
    for (const Boundary& each : boundaries) {
      if (each.is_line() != are_lines) continue;
      GValue item = G_VALUE_INIT;
      g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE),
                         are_lines
                             ? gst_structure_new("line", "name", G_TYPE_STRING, each.name.c_str(),
                                                 "left", G_TYPE_INT64, each.left, "right",
                                                 G_TYPE_INT64, each.right, nullptr)
                             : gst_structure_new("zone", "name", G_TYPE_STRING, each.name.c_str(),
                                                 "inside", G_TYPE_INT, each.inside, nullptr));
      gst_value_array_append_and_take_value(&list, &item);
    }
    gst_structure_take_value(stats, are_lines ? "lines" : "zones", &list);
  }
  return stats;
}

class Events final : public Filter {
 public:
  explicit Events(const Context& context) : Filter(context) { follow_shapes(true); }

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    require_decoded(buffer, "npuevents");
    const Rectangle picture = visible_picture(buffer, info);
    FrameDetections detections = read_detections(buffer, picture);
    require_tracks(detections);
    follow_shapes(false);
    follow_classes(detections.searches);
    detector_.dwell = properties().number("dwell");

    const UprightMapping mapping(display, picture);
    const Rectangle& upright = mapping.upright();
    std::vector<Annotation> turned;
    std::vector<Annotation*> chosen;
    turned.reserve(detections.boxes.size());
    for (const Annotation& box : detections.boxes) {
      turned.push_back({{.box = mapping.to_upright(box.detection.box)}, box.label, box.track});
      if (classes_.empty() || is_listed(box, classes_)) chosen.push_back(&turned.back());
    }
    EventDetector::Picture seen{upright.width, upright.height, clock_.advance(buffer, info),
                                detections.remembered};
    if (seen.remembered) {
      for (auto& [track, origin] : *seen.remembered) origin = mapping.to_upright(origin);
    }
    const std::vector<VideoEvent> events = detector_.update(chosen, seen);

    for (std::size_t i = 0; i < turned.size(); ++i)
      std::ranges::move(turned[i].zones, std::back_inserter(detections.boxes[i].zones));
    std::ranges::copy(events, std::back_inserter(detections.events));
    for (const Boundary& boundary : detector_.boundaries()) {
      move_points(detections.boundaries.emplace_back(boundary).points, [&](const Box& point) {
        return mapping.to_stored(Mapping{1.0 * upright.width, 1.0 * upright.height}(point));
      });
    }
    write_detections(element(), buffer, std::move(detections), picture);
    events_ += events.size();
    properties().publish("stats", describe_counts(detector_.boundaries(), events_));
    for (const VideoEvent& event : events) post_event(element(), event);
  }

 private:
  static void require_tracks(const FrameDetections& detections) {
    if (detections.searches.empty() || detections.remembered ||
        std::ranges::any_of(detections.boxes,
                            [](const Annotation& box) { return box.track.has_value(); }) ||
        detections.boxes.empty())
      return;
    throw Error("npuevents got boxes without tracks", "Put nputrack between npunms and it.");
  }

  void follow_shapes(bool is_first) {
    bool has_changes = is_first;
    const auto follow = [&](const char* property, auto parse, std::vector<Boundary>& shapes) {
      try {
        if (!properties().take_change(property) && !is_first) return;
        shapes = parse(properties().text(property));
        has_changes = true;
      } catch (const Error& error) {
        if (is_first) throw;
        warn_of_refusal(element(), error);
      }
    };
    follow("lines", parse_lines, lines_);
    follow("zones", parse_zones, zones_);
    if (!has_changes) return;
    std::vector<Boundary> both = lines_;
    both.insert(both.end(), zones_.begin(), zones_.end());
    detector_.set_boundaries(std::move(both));
    properties().publish("stats", describe_counts(detector_.boundaries(), events_));
  }

  /// A misspelt class would count nothing, which looks like an empty street.
  void follow_classes(const std::vector<Search>& searches) {
    const bool is_new = properties().take_change("classes");
    if (!is_new && are_classes_checked_) return;
    std::vector<std::string> classes = split(properties().text("classes"), ",");
    if (const std::optional<std::string> unknown = find_unknown_class(searches, classes)) {
      const Error error(fmt::format("no npunms before npuevents gives the class \"{}\"", *unknown),
                        "Give labels that `npu inspect` lists, and that npunms keeps.");
      if (!are_classes_checked_) throw Error(error);
      warn_of_refusal(element(), error);
      return;
    }
    classes_ = std::move(classes);
    are_classes_checked_ =
        std::ranges::all_of(searches, [](const Search& each) { return each.classes != nullptr; });
  }

  EventDetector detector_;
  FrameClock clock_;
  std::vector<Boundary> lines_;
  std::vector<Boundary> zones_;
  std::vector<std::string> classes_;
  bool are_classes_checked_ = false;
  guint64 events_ = 0;
};

std::vector<GParamSpec*> list_events_properties() {
  return {
      g_param_spec_string("lines", "Lines",
                          "Lines whose crossings are counted, as gate=0.5,0,0.5,1: two points "
                          "in fractions of the upright picture, with ; between several",
                          nullptr, kSetAnyTime),
      g_param_spec_string("zones", "Zones",
                          "Zones that objects enter and leave, as yard=0,0.5,1,0.5,1,1,0,1: "
                          "their corners in order, with ; between several",
                          nullptr, kSetAnyTime),
      g_param_spec_float("dwell", "Dwell",
                         "The seconds in a zone after which an object dwells; 0 for no such event",
                         0, 1e7, 0, kSetAnyTime),
      g_param_spec_string("classes", "Classes",
                          "Follows only these labels or numbers, with commas between them", nullptr,
                          kSetAnyTime),
      stats_property("The count of events; for each of the lines its crossings, and for each "
                     "of the zones the objects inside")};
}

}  // namespace

constinit const ElementDescription kEvents{
    "npuevents",
    "GstNpuEvents",
    "Event detector",
    "Filter/Analyzer/Video",
    "Tells when tracked objects appear, cross lines, and enter, dwell in or leave zones",
    false,
    list_events_properties,
    start_filter<Events>};

}  // namespace npu::gst
