#include "gst/blender.h"
#include "gst/filter.h"
#include "gst/scene.h"
#include "gst/video_frame.h"
#include "runtime/drawing/painter.h"
#include "runtime/drawing/stored_stamps.h"

namespace npu::gst {
namespace {

class Overlay final : public Filter {
 public:
  using Filter::Filter;

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    require_decoded(buffer, "npuoverlay");
    const Rectangle picture = visible_picture(buffer, info);
    const UprightMapping mapping(display, picture);
    std::vector<Annotation> boxes = choose_boxes(buffer, picture);
    for (Annotation& box : boxes) mapping.to_upright(box);
    std::vector<Stamp> stamps = painter_.paint(boxes, mapping.upright());
    for (Stamp& stamp : stamps) stamp = to_stored(stamp, display, picture);
    if (stamps.empty()) return;
    blender_.draw(stamps, MappedFrame(buffer, info, GST_MAP_READWRITE), info, picture);
  }

  void flush() override { held_.clear(); }

 private:
  /// A frame that was not inferred shows the last boxes again for a while, or they would flicker.
  std::vector<Annotation> choose_boxes(GstBuffer* buffer, const Rectangle& picture) {
    constexpr GstClockTime kLongestHold = 2 * GST_SECOND;
    Scene scene = read_scene(buffer, picture);
    const GstClockTime now = pts_of(buffer).value_or(0);
    if (scene.is_decoded && !scene.is_inferred && scene.boxes.empty() && picture == held_picture_ &&
        now - held_since_ <= kLongestHold)
      return held_;
    held_ = scene.is_inferred ? scene.boxes : std::vector<Annotation>();
    held_picture_ = picture;
    held_since_ = now;
    return std::move(scene.boxes);
  }

  Painter painter_;
  Blender blender_;
  std::vector<Annotation> held_;
  Rectangle held_picture_;
  GstClockTime held_since_ = 0;
};

}  // namespace

constinit const ElementDescription kOverlay{
    "npuoverlay",
    "GstNpuOverlay",
    "Detection overlay",
    "Filter/Editor/Video",
    "Draws boxes, labels, tracks, masks and keypoints on the frame",
    true,
    [] { return std::vector<GParamSpec*>{}; },
    start_filter<Overlay>};

}  // namespace npu::gst
