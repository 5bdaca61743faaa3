#include "gst/base/filter.h"
#include "gst/base/frame_time.h"
#include "gst/base/queries.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "gst/overlay/blender.h"
#include "gst/overlay/hider.h"
#include "runtime/drawing/painter.h"
#include "runtime/drawing/sprite.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

class Overlay final : public Filter {
 public:
  using Filter::Filter;

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) override {
    require_decoded(buffer, "npuoverlay");
    const Rectangle picture = visible_picture(buffer, info);
    const UprightMapping mapping(display, picture);
    FrameDetections detections = read_detections(buffer, picture);
    std::vector<PlacedSprite> sprites =
        hide(detections, picture, display, clock_.advance(buffer, info));
    const Style style = read_style();
    const auto add = [&](const std::vector<PlacedSprite>& upright) {
      for (const PlacedSprite& each : upright) sprites.push_back(to_stored(each, display, picture));
    };
    for (Boundary& each : detections.boundaries)
      move_points(each.points, [&](const Box& point) { return mapping.to_upright(point); });
    add(painter_.paint_boundaries(detections.boundaries, mapping.upright(), style));
    std::vector<Annotation> boxes = choose_boxes(std::move(detections), buffer, picture);
    for (Annotation& box : boxes) mapping.to_upright(box);
    add(painter_.paint(boxes, mapping.upright(), style));
    if (sprites.empty()) return;
    blender_.draw(sprites, MappedFrame(buffer, info, GST_MAP_READWRITE), info, picture);
  }

  void flush() override {
    held_.clear();
    hider_.forget();
  }

 private:
  std::vector<PlacedSprite> hide(const FrameDetections& detections, const Rectangle& picture,
                                 const Display& display, double now) {
    const std::vector<std::string> classes = split(properties().text("hide"), ",");
    std::optional<std::string> unknown = find_unknown_class(detections.searches, classes);
    if (!classes.empty() && detections.searches.empty()) unknown = classes[0];
    if (std::exchange(unknown_class_, unknown) != unknown && unknown) {
      post_warning(element(),
                   {fmt::format("no npunms before npuoverlay gives the class \"{}\", so the whole "
                                "frame is hidden",
                                *unknown),
                    "Give labels that `npu inspect` lists, and that npunms keeps."});
    }
    return paint_covers(hider_.cover(classes, detections, picture, display, now), picture);
  }

  [[nodiscard]] Style read_style() const {
    return {static_cast<int>(properties().number("line-width")), properties().text("font"),
            static_cast<unsigned>(properties().number("labels")),
            properties().number("color-by") != 0};
  }

  /// A frame that was not inferred shows the last boxes again for a while, or they would flicker.
  std::vector<Annotation> choose_boxes(FrameDetections detections, GstBuffer* buffer,
                                       const Rectangle& picture) {
    constexpr GstClockTime kLongestHold = 2 * GST_SECOND;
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
  Hider hider_;
  FrameClock clock_;
  std::optional<std::string> unknown_class_;  ///< The one that has been warned of.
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
                            kSetAnyTime),
          g_param_spec_string("hide", "Hide",
                              "Covers the objects of these labels or numbers, with commas between "
                              "them, and the whole frame where there is no recent result",
                              nullptr, kSetAnyTime)};
}

}  // namespace

constinit const ElementDescription kOverlay{
    "npuoverlay",
    "GstNpuOverlay",
    "Detection overlay",
    "Filter/Editor/Video",
    "Draws detections, lines and zones on the frame, and hides objects",
    true,
    list_overlay_properties,
    start_filter<Overlay>,
    [](GstQuery* query, Properties& properties) {
      if (GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && !properties.text("hide").empty())
        state_score(query, kHiddenScore);
      return true;
    }};

}  // namespace npu::gst
