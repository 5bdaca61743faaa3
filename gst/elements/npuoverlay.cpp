#include "gst/base/filter.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "gst/overlay/blender.h"
#include "runtime/drawing/painter.h"
#include "runtime/drawing/sprite.h"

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
    std::vector<PlacedSprite> sprites = painter_.paint(boxes, mapping.upright());
    for (PlacedSprite& placed : sprites) placed = to_stored(placed, display, picture);
    if (sprites.empty()) return;
    blender_.draw(sprites, MappedFrame(buffer, info, GST_MAP_READWRITE), info, picture);
  }

  void flush() override { held_.clear(); }

 private:
  /// A frame that was not inferred shows the last boxes again for a while, or they would flicker.
  std::vector<Annotation> choose_boxes(GstBuffer* buffer, const Rectangle& picture) {
    constexpr GstClockTime kLongestHold = 2 * GST_SECOND;
    FrameDetections detections = read_detections(buffer, picture);
    const GstClockTime now = pts_of(buffer).value_or(0);
    if (detections.is_decoded && !detections.is_inferred && detections.boxes.empty() &&
        picture == held_picture_ && now - held_since_ <= kLongestHold)
      return held_;
    held_ = detections.is_inferred ? detections.boxes : std::vector<Annotation>();
    held_picture_ = picture;
    held_since_ = now;
    return std::move(detections.boxes);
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
