#include "gst/framing.h"

#include <charconv>
#include <cmath>
#include <map>

#include "gst/scene.h"
#include "gst/video_frame.h"
#include "runtime/detections/tiles.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

constexpr int kMostTilesASide = 16;

bool read_count(std::string_view text, int& count) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  return failure == std::errc() && end == text.data() + text.size() && count >= 1 &&
         count <= kMostTilesASide;
}

}  // namespace

Framing::Framing(const Properties& properties)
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

Inference Framing::plan(GstBuffer* buffer, const Rectangle& picture, const Display& display) {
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
  Scene scene = read_scene(buffer, picture);
  if (!scene.is_inferred && scene.boxes.empty()) return inference;
  std::erase_if(scene.boxes, [&](const Annotation& each) {
    const auto names_it = [&](const std::string& word) {
      return word == each.label || word == std::to_string(each.detection.class_id);
    };
    return !classes_.empty() && std::ranges::none_of(classes_, names_it);
  });
  const std::vector<std::int64_t> sightings = sightings_.follow(
      scene.boxes, 1e-9 * static_cast<double>(inference.pts.value_or(gst_util_get_timestamp())));
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    const Box& box = scene.boxes[i].detection.box;
    const auto left = static_cast<int>(box.left);
    const auto top = static_cast<int>(box.top);
    inference.parts.push_back({{left, top, static_cast<int>(std::ceil(box.right)) - left,
                                static_cast<int>(std::ceil(box.bottom)) - top},
                               scene.boxes[i],
                               sightings[i],
                               scene.boxes[i].id});
  }
  return inference;
}

void hand_over(Inference& late, const Inference& now) {
  late.is_late = true;
  if (!late.is_on_boxes) return;
  std::map<std::int64_t, int> ids;
  for (const Inference::Part& part : now.parts) ids[part.sighting] = part.parent_id;
  std::erase_if(late.parts,
                [&](const Inference::Part& part) { return !ids.contains(part.sighting); });
  for (Inference::Part& part : late.parts) part.parent_id = ids[part.sighting];
}

}  // namespace npu::gst
