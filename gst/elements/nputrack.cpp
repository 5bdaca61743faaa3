#include <utility>

#include "gst/base/filter.h"
#include "gst/base/frame_time.h"
#include "gst/base/queries.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "gst/track/frame_colors.h"
#include "runtime/tracking/tracker.h"

namespace npu::gst {
namespace {

class Track final : public Filter {
 public:
  using Filter::Filter;

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    require_decoded(buffer, "nputrack");
    const Rectangle picture = visible_picture(buffer, info);
    const Box whole = to_box({0, 0, picture.width, picture.height});
    if (const Box before = std::exchange(whole_, whole); before != whole && !before.is_empty())
      tracker_.remap(Mapping::between(before, whole));
    const double now = clock_.advance(buffer, info);

    tracker_.options = {static_cast<float>(properties().number("weak-threshold")),
                        static_cast<float>(properties().number("new-track-threshold")),
                        properties().number("iou-threshold"),
                        static_cast<int>(properties().number("min-hits")),
                        properties().number("memory")};

    FrameDetections detections = read_detections(buffer, picture);
    follow(detections, buffer, info, display, now);
    detections.remembered = tracker_.list_origins();
    std::vector<Annotation> visible;
    for (Annotation& box : detections.boxes) {
      if (clip(box, picture.width, picture.height)) visible.push_back(std::move(box));
    }
    detections.boxes = std::move(visible);
    write_detections(element(), buffer, std::move(detections), picture);
  }

  void flush() override {
    tracker_.reset();
    colors_.forget();
  }

 private:
  void follow(FrameDetections& detections, GstBuffer* buffer, const GstVideoInfo& info,
              const Display& display, double now) {
    std::optional<MappedFrame> mapped;
    ColorReader colors;
    if (is_in_plain_memory(element(), buffer, info) && has_whole_samples(*info.finfo)) {
      std::vector<std::uint8_t> unused;
      const Frame frame = mapped.emplace(buffer, info, GST_MAP_READ).frame(unused);
      const UprightMapping turn(display, frame.area);
      const Mapping to_fractions{1.0 / turn.upright().width, 1.0 / turn.upright().height};
      if (ColorReader read =
              colors_.prepare(display.upright(frame), pts_of(buffer), detections.source_pts)) {
        colors = [=](const Box& box) { return read(to_fractions(turn.to_upright(box))); };
      }
    }
    if (!detections.is_inferred) {
      if (detections.boxes.empty()) detections.boxes = tracker_.predict(now);
    } else if (detections.source_pts) {
      tracker_.update(detections.boxes, detections.weak, to_seconds(*detections.source_pts),
                      colors);
      tracker_.carry(detections.boxes, now);
    } else {
      tracker_.update(detections.boxes, detections.weak, now, colors);
    }
  }

  Tracker tracker_;
  Box whole_;
  FrameClock clock_;
  FrameColors colors_;
};

std::vector<GParamSpec*> list_track_properties() {
  const TrackerOptions usual;
  return {
      g_param_spec_float(
          "weak-threshold", "Weak score threshold",
          "A box that scores above this keeps a track alive, even where npunms drops "
          "it",
          0, 1, usual.weak_score, kSetAnyTime),
      g_param_spec_float("new-track-threshold", "New track threshold",
                         "A box that scores less starts no track", 0, 1, usual.new_track_score,
                         kSetAnyTime),
      g_param_spec_float("iou-threshold", "Overlap threshold",
                         "A box that overlaps a track's expected one by more is matched first", 0,
                         1, static_cast<float>(usual.least_overlap), kSetAnyTime),
      g_param_spec_int("min-hits", "Least hits", "How many boxes a track needs to get its number",
                       1, G_MAXINT, usual.hits, kSetAnyTime),
      g_param_spec_float("memory", "Memory",
                         "For how many seconds an object that is not seen keeps its number", 0,
                         3600, static_cast<float>(usual.seconds_remembered), kSetAnyTime)};
}

}  // namespace

constinit const ElementDescription kTrack{
    "nputrack",
    "GstNpuTrack",
    "Object tracker",
    "Filter/Analyzer/Video",
    "Gives boxes identities that last, and carries them across frames that were not inferred",
    false,
    list_track_properties,
    start_filter<Track>,
    [](GstQuery* query, Properties& properties) {
      state_score(query, properties.number("weak-threshold"));
      return true;
    }};

}  // namespace npu::gst
