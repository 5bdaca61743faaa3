#include "gst/infer/region_selector.h"

#include <cmath>
#include <map>

#include "gst/base/frame_time.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "runtime/detections/tiles.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

constexpr int kMostTilesASide = 16;

bool read_count(std::string_view text, int& count) {
  count = parse_number<int>(text).value_or(0);
  return count >= 1 && count <= kMostTilesASide;
}

}  // namespace

RegionSelector::RegionSelector(const Properties& properties)
    : is_on_boxes_(properties.number("input") != 0),
      classes_(split(properties.text("input-classes"), ",")) {
  const std::string tiles = properties.text("tiles");
  const std::vector<std::string> counts = split(tiles, "xX");
  if (!tiles.empty() &&
      !(counts.size() == 2 && read_count(counts[0], columns_) && read_count(counts[1], rows_))) {
    throw Error(fmt::format("tiles is \"{}\"", tiles),
                fmt::format("Give columns and rows, up to {} of each, as 3x2.", kMostTilesASide));
  }
  if (is_on_boxes_ ? !tiles.empty() : !classes_.empty()) {
    throw Error("tiles goes with input=frame, and input-classes with input=boxes",
                "Leave one of them unset.");
  }
}

Inference RegionSelector::plan(GstBuffer* buffer, const Rectangle& picture,
                               const Display& display) {
  Inference inference{is_on_boxes_, picture, {}, false, pts_of(buffer), display};
  if (!is_on_boxes_) {
    const bool is_turned = display.orientation().transposes;
    for (const Rectangle& tile :
         list_tiles(picture.width, picture.height, is_turned ? rows_ : columns_,
                    is_turned ? columns_ : rows_))
      inference.parts.push_back({tile});
    return inference;
  }
  require_decoded(buffer, "npuinfer with input=boxes");
  FrameDetections detections = read_detections(buffer, picture);
  if (!detections.is_inferred && detections.boxes.empty()) return inference;
  std::erase_if(detections.boxes, [&](const Annotation& each) {
    return !classes_.empty() && !is_listed(each, classes_);
  });
  inference.is_idle = detections.is_inferred && detections.boxes.empty();
  const std::vector<std::int64_t> object_ids = iou_tracker_.follow(
      detections.boxes, to_seconds(inference.pts.value_or(gst_util_get_timestamp())));
  for (std::size_t i = 0; i < object_ids.size(); ++i) {
    const Box& box = detections.boxes[i].detection.box;
    const auto left = static_cast<int>(box.left);
    const auto top = static_cast<int>(box.top);
    inference.parts.push_back({{left, top, static_cast<int>(std::ceil(box.right)) - left,
                                static_cast<int>(std::ceil(box.bottom)) - top},
                               detections.boxes[i],
                               object_ids[i],
                               detections.boxes[i].id});
  }
  return inference;
}

void attach_late_result(Inference& late, const Inference& now) {
  late.is_late = true;
  if (!late.is_on_boxes) return;
  std::map<std::int64_t, int> ids;
  for (const Inference::Part& part : now.parts) ids[part.object_id] = part.parent_id;
  std::erase_if(late.parts,
                [&](const Inference::Part& part) { return !ids.contains(part.object_id); });
  for (Inference::Part& part : late.parts) part.parent_id = ids[part.object_id];
}

}  // namespace npu::gst
