#include <utility>

#include "gst/filter.h"
#include "gst/scene.h"
#include "gst/score_query.h"
#include "gst/video_frame.h"
#include "runtime/tracking/tracker.h"

namespace npu::gst {
namespace {

/// For a stream with neither timestamps nor a frame rate.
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

    Scene scene = read_scene(buffer, picture);
    if (!scene.is_inferred) {
      if (scene.boxes.empty()) scene.boxes = tracker_.predict(now_);
    } else if (scene.source_pts) {
      tracker_.update(scene.boxes, scene.weak, 1e-9 * static_cast<double>(*scene.source_pts));
      tracker_.carry(scene.boxes, now_);
    } else {
      tracker_.update(scene.boxes, scene.weak, now_);
    }
    std::vector<Annotation> visible;
    for (Annotation& box : scene.boxes) {
      if (clip(box, picture.width, picture.height)) visible.push_back(std::move(box));
    }
    scene.boxes = std::move(visible);
    write_scene(element(), buffer, std::move(scene), picture);
  }

  void flush() override { tracker_.reset(); }

 private:
  Tracker tracker_;
  Box whole_;
  double now_ = 0;
};

}  // namespace

constinit const ElementDescription kTrack{
    "nputrack",
    "GstNpuTrack",
    "Object tracker",
    "Filter/Analyzer/Video",
    "Gives boxes identities that last, and carries them across frames that were not inferred",
    false,
    [] { return std::vector<GParamSpec*>{}; },
    start_filter<Track>,
    [](GstQuery* query, Properties& /*properties*/) {
      state_score(query, kLeastTrackedScore);
      return true;
    }};

}  // namespace npu::gst
