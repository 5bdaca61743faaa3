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
    std::vector<PlacedSprite> sprites = painter_.paint(boxes, mapping.upright(), read_style());
    for (PlacedSprite& placed : sprites) placed = to_stored(placed, display, picture);
    if (sprites.empty()) return;
    blender_.draw(sprites, MappedFrame(buffer, info, GST_MAP_READWRITE), info, picture);
  }

  void flush() override { held_.clear(); }

 private:
  [[nodiscard]] Style read_style() const {
    return {static_cast<int>(properties().number("line-width")), properties().text("font"),
            static_cast<unsigned>(properties().number("labels")),
            properties().number("color-by") != 0};
  }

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

std::vector<GParamSpec*> list_overlay_properties() {
  static constexpr auto kParts = std::to_array<GFlagsValue>(
      {{0, "No caption", "none"},
       {Style::kLabel, "The class's label", "class"},
       {Style::kTrack, "The track's number", "track"},
       {Style::kScore, "The score", "score"},
       {Style::kAttributes, "What a classifier says of the box", "attributes"},
       {Style::kText, "The text that was read", "text"},
       {}});
  static constexpr auto kColors = std::to_array<GEnumValue>(
      {{0, "A colour for each class", "class"}, {1, "A colour for each track", "track"}, {}});
  return {g_param_spec_int("line-width", "Line width",
                           "In pixels; 0 for one that suits the picture", 0, 64, 0, kSetAnyTime),
          g_param_spec_string("font", "Font",
                              "As \"Serif Bold 20\", with the size in pixels; without a size, one "
                              "that suits the picture",
                              Style().font.c_str(), kSetAnyTime),
          g_param_spec_flags("labels", "Labels", "What a box's caption says, as class+score",
                             g_flags_register_static("GstNpuOverlayLabels", kParts.data()),
                             Style::kAllParts, kSetAnyTime),
          g_param_spec_enum("color-by", "Colour by", "What a box's colour stands for",
                            g_enum_register_static("GstNpuOverlayColor", kColors.data()), 0,
                            kSetAnyTime)};
}

}  // namespace

constinit const ElementDescription kOverlay{
    "npuoverlay",
    "GstNpuOverlay",
    "Detection overlay",
    "Filter/Editor/Video",
    "Draws boxes, labels, tracks, masks, keypoints and text on the frame",
    true,
    list_overlay_properties,
    start_filter<Overlay>};

}  // namespace npu::gst
