#include "gst/overlay/hider.h"

#include <cmath>
#include <utility>

#include "gst/base/frame_time.h"
#include "runtime/detections/suppression.h"

namespace npu::gst {
namespace {

/// A result tells nothing of a frame that comes this many seconds after its own.
constexpr double kOldestResult = 1.5;
/// An object that the model has lost stays covered for this many seconds.
constexpr double kLongestMiss = 1;
/// In the box's longer side. Hair and hats often stick out of a box.
constexpr double kHiddenMargin = 0.1;
/// In the box's longer side a second, as someone who walks fast. Few move as fast up the picture.
constexpr double kSpeedAcross = 1.3;
constexpr double kSpeedDown = 0.5;
/// Most objects that are missed are behind something, or were never there.
constexpr double kMissedSpeedShare = 0.4;
/// After this many seconds without a result, someone may have come in over the picture's edge. It
/// is taken to be at least this share of the picture's height.
constexpr double kEntryTime = 0.25;
constexpr double kEntrySize = 0.2;

Box grown(const Box& box, double seconds) {
  const double size = std::max(box.width(), box.height());
  const auto across = static_cast<float>(size * (kHiddenMargin + kSpeedAcross * seconds));
  const auto down = static_cast<float>(size * (kHiddenMargin + kSpeedDown * seconds));
  return {box.left - across, box.top - down, box.right + across, box.bottom + down};
}

void cover_edges(const Box& whole, double seconds, std::vector<Box>& covered) {
  const auto across = static_cast<float>(kEntrySize * whole.bottom * kSpeedAcross * seconds);
  const auto down = static_cast<float>(kEntrySize * whole.bottom * kSpeedDown * seconds);
  covered.insert(covered.end(), {{0, 0, across, whole.bottom},
                                 {whole.right - across, 0, whole.right, whole.bottom},
                                 {0, 0, whole.right, down},
                                 {0, whole.bottom - down, whole.right, whole.bottom}});
}

}  // namespace

void Hider::learn(Knowledge& known, const std::vector<Box>& boxes, double time) {
  constexpr float kSameObject = 0.5F;
  std::erase_if(known.sightings, [&](Sighting& earlier) {
    earlier.missed_since = earlier.missed_since.value_or(time);
    return time < earlier.time || time - *earlier.missed_since > kLongestMiss ||
           std::ranges::any_of(
               boxes, [&](const Box& box) { return overlap(box, earlier.box) > kSameObject; });
  });
  for (const Box& box : boxes) known.sightings.push_back({box, time});
  known.time = time;
}

std::vector<Box> Hider::cover(const std::vector<std::string>& classes,
                              const FrameDetections& detections, const Rectangle& picture,
                              const Display& display, double now) {
  const bool is_same_picture = std::exchange(picture_, picture) == picture;
  if (std::exchange(display_, display) != display || !is_same_picture) forget();
  std::erase_if(classes_,
                [&](const auto& entry) { return std::ranges::count(classes, entry.first) == 0; });
  const UprightMapping mapping(display, picture);
  const Box whole = to_box(mapping.upright());
  std::vector<Box> covered;
  double oldest = 0;
  for (const std::string& word : classes) {
    Knowledge& known = classes_[word];
    std::vector<Box> found;
    std::optional<double> time;
    bool is_searched = false;
    for (const Search& search : detections.searches) {
      const std::vector<int> ids = search.find_classes(word);
      is_searched = is_searched || !ids.empty();
      if (ids.empty() || !search.is_fresh) continue;
      time = std::min(time.value_or(now), search.source_pts ? to_seconds(*search.source_pts) : now);
      for (const Detection& each : search.found) {
        if (std::ranges::count(ids, each.class_id) > 0)
          found.push_back(mapping.to_upright(each.box));
      }
    }
    if (time) learn(known, found, *time);
    const double age =
        is_searched && known.time <= now && known.time ? now - *known.time : HUGE_VAL;
    oldest = std::max(oldest, age);
    for (const Sighting& each : known.sightings)
      covered.push_back(grown(each.box, age + kMissedSpeedShare * (*known.time - each.time)));
  }
  // These also have the tracker's predictions, and what the application has added.
  for (const Annotation& box : detections.boxes) {
    if (is_listed(box, classes)) covered.push_back(grown(mapping.to_upright(box.detection.box), 0));
  }
  if (oldest > kEntryTime) cover_edges(whole, oldest, covered);
  if (oldest > kOldestResult) covered = {whole};
  for (Box& box : covered) box = mapping.to_stored(intersect(box, whole));
  std::erase_if(covered, [](const Box& box) { return box.is_empty(); });
  return covered;
}

std::vector<PlacedSprite> paint_covers(const std::vector<Box>& boxes, const Rectangle& picture) {
  constexpr std::uint32_t kGrey = 0xFF000000U | kCoverLevel * 0x010101U;
  std::vector<PlacedSprite> sprites;
  for (const Box& box : boxes) {
    // On whole samples of subsampled colour.
    const int left = (picture.x + static_cast<int>(box.left)) & ~1;
    const int top = (picture.y + static_cast<int>(box.top)) & ~1;
    const int width = ((picture.x + static_cast<int>(std::ceil(box.right)) + 1) & ~1) - left;
    const int height = ((picture.y + static_cast<int>(std::ceil(box.bottom)) + 1) & ~1) - top;
    sprites.push_back({left, top, plain_sprite(width, height, kGrey)});
  }
  return sprites;
}

}  // namespace npu::gst
