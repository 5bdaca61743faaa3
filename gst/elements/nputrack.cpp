#include <utility>

#include "gst/base/filter.h"
#include "gst/base/queries.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "runtime/tracking/tracker.h"

namespace npu::gst {
namespace {

/// Frames a second, for a stream with neither timestamps nor a frame rate.
constexpr double kAssumedRate = 30;

class Track final : public Filter {
 public:
  using Filter::Filter;

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& /*display*/) override {
    require_decoded(buffer, "nputrack");
    const Rectangle picture = visible_picture(buffer, info);
    const Box whole = to_box({0, 0, picture.width, picture.height});
    if (const Box before = std::exchange(whole_, whole); before != whole && !before.is_empty())
      tracker_.remap(Mapping::between(before, whole));
    const std::optional<std::uint64_t> pts = pts_of(buffer);
    now_ = pts ? 1e-9 * static_cast<double>(*pts)
               : now_ + (info.fps_n > 0 ? 1.0 * info.fps_d / info.fps_n : 1 / kAssumedRate);

    tracker_.options = {static_cast<float>(properties().number("weak-threshold")),
                        static_cast<float>(properties().number("new-track-threshold")),
                        properties().number("iou-threshold"),
                        static_cast<int>(properties().number("min-hits")),
                        properties().number("memory")};

    FrameDetections detections = read_detections(buffer, picture);
    if (!detections.is_inferred) {
      if (detections.boxes.empty()) detections.boxes = tracker_.predict(now_);
    } else if (detections.source_pts) {
      tracker_.update(detections.boxes, detections.weak,
                      1e-9 * static_cast<double>(*detections.source_pts));
      tracker_.carry(detections.boxes, now_);
    } else {
      tracker_.update(detections.boxes, detections.weak, now_);
    }
    std::vector<Annotation> visible;
    for (Annotation& box : detections.boxes) {
      if (clip(box, picture.width, picture.height)) visible.push_back(std::move(box));
    }
    detections.boxes = std::move(visible);
    write_detections(element(), buffer, std::move(detections), picture);
  }

  void flush() override { tracker_.reset(); }

 private:
  Tracker tracker_;
  Box whole_;
  double now_ = 0;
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
