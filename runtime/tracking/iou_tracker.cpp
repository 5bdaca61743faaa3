#include "runtime/tracking/iou_tracker.h"

#include <map>

#include "runtime/detections/box_index.h"
#include "runtime/detections/suppression.h"
#include "runtime/tracking/assignment.h"
#include "runtime/tracking/tracker.h"

namespace npu {

std::vector<std::int64_t> IouTracker::follow(const std::vector<Annotation>& boxes, double time) {
  constexpr double kLeastOverlap = 0.3;
  if (time < time_ || time - time_ > kSecondsRemembered) reset();
  std::vector<Box> places;
  std::map<std::optional<int>, int> by_track;
  for (const Annotation& earlier : boxes_) {
    if (earlier.track) by_track[earlier.track] = static_cast<int>(places.size());
    places.push_back(earlier.track ? Box() : earlier.detection.box);
  }
  const BoxIndex untracked(places);
  std::vector<std::vector<Pairing>> rows;
  for (const Annotation& box : boxes) {
    std::vector<Pairing>& row = rows.emplace_back();
    if (by_track.contains(box.track)) row.push_back({by_track[box.track], 1});
    for (const int i : untracked.find(box.detection.box)) {
      if (boxes_[i].label == box.label)
        row.push_back({i, overlap(places[i], box.detection.box) - kLeastOverlap});
    }
  }
  std::vector<std::int64_t> numbers;
  for (const int earlier : assign(rows, static_cast<int>(boxes_.size())))
    numbers.push_back(earlier < 0 ? next_++ : numbers_[earlier]);
  boxes_ = boxes;
  time_ = time;
  return numbers_ = numbers;
}

}  // namespace npu
