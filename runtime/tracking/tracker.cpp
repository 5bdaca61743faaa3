#include "runtime/tracking/tracker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/detections/suppression.h"
#include "runtime/tracking/assignment.h"

namespace npu {
namespace {

/// A track gets its identity with this many strong boxes, so that a flicker gets none.
constexpr int kSightingsNeeded = 3;
constexpr double kSecondsRemembered = 3;
constexpr double kLeastStrongOverlap = 0.2;
constexpr double kLeastWeakOverlap = 0.4;
/// A box that overlaps no track may still be one's: within this many standard deviations,
constexpr double kFarthestDeviation = 3;
/// within this many of its own sizes, and with a height that differs by less than this factor.
constexpr double kFarthestSizes = 1.5;
constexpr double kLargestGrowth = 1.5;
/// A box that lies this much inside a tracked one of its class is taken for a part of it.
constexpr double kPartOverlap = 0.8;

/// Above 0 where a box may be the object that was expected near it.
double nearness(const Motion& motion, const Box& box, double time) {
  const Box expected = motion.predict(time);
  const double growth = box.height() / expected.height();
  const double way = std::hypot(box.left + box.right - expected.left - expected.right,
                                box.top + box.bottom - expected.top - expected.bottom) /
                     2;
  if (!(growth < kLargestGrowth && growth > 1 / kLargestGrowth)) return 0;
  return 1 - std::max(motion.distance(box, time) / kFarthestDeviation,
                      way / std::sqrt(expected.width() * expected.height()) / kFarthestSizes);
}

}  // namespace

/// Takes the pairs that it finds out of both lists.
template <typename Gain>
void Tracker::match(std::vector<Track*>& tracks, std::vector<Annotation*>& boxes, bool are_strong,
                    const Gain& gain) {
  std::vector<std::vector<double>> gains;
  for (const Track* track : tracks) {
    std::vector<double>& row = gains.emplace_back();
    for (const Annotation* box : boxes) {
      const bool is_alike = box->detection.class_id == track->last.detection.class_id;
      row.push_back(is_alike ? gain(*track, box->detection.box) : 0);
    }
  }
  const std::vector<int> columns = assign(gains);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] < 0) continue;
    Track& track = *std::exchange(tracks[i], nullptr);
    Annotation& box = *std::exchange(boxes[columns[i]], nullptr);
    track.motion.update(box.detection.box, box.detection.score < 0 ? 1 : box.detection.score,
                        time_);
    if (!are_strong) continue;
    box.track = track.last.track;
    if (!box.track && ++track.sightings >= kSightingsNeeded)
      box.track = last_identity_ = last_identity_ % std::numeric_limits<int>::max() + 1;
    if (box.attributes.empty()) box.attributes = track.last.attributes;
    track.last = box;
    track.is_shown = true;
  }
  std::erase(tracks, nullptr);
  std::erase(boxes, nullptr);
}

void Tracker::update(std::vector<Annotation>& boxes, const std::vector<Detection>& weak,
                     double time) {
  const double previous = std::exchange(time_, time);
  const auto was_just_seen = [&](const Track& track) { return track.motion.time() >= previous; };
  std::erase_if(tracks_, [&](const Track& track) {
    return time < previous ||
           (!was_just_seen(track) &&
            (!track.last.track || time - track.motion.time() > kSecondsRemembered));
  });
  std::vector<Track*> known;
  std::vector<Track*> young;
  for (Track& track : tracks_) {
    track.is_shown = false;
    (track.last.track ? known : young).push_back(&track);
  }
  std::vector<Annotation*> strong;
  for (Annotation& box : boxes) {
    box.track.reset();
    if (!box.detection.box.is_empty()) strong.push_back(&box);
  }
  std::vector<Annotation> weak_boxes;
  std::vector<Annotation*> faint;
  weak_boxes.reserve(weak.size());
  faint.reserve(weak.size());
  for (const Detection& each : weak)
    faint.push_back(&weak_boxes.emplace_back(Annotation{each, ""}));

  const auto overlaps = [&](double least) {
    return [&, least](const Track& track, const Box& box) {
      // One that has been out of sight yields to one that has not.
      return (overlap(track.motion.predict(time), box) - least) * (was_just_seen(track) ? 1 : 0.5);
    };
  };
  const auto is_near = [&](const Track& track, const Box& box) {
    return nearness(track.motion, box, time);
  };
  match(known, strong, true, overlaps(kLeastStrongOverlap));
  match(known, faint, false, overlaps(kLeastWeakOverlap));
  std::erase_if(strong, [&](const Annotation* part) {
    const Detection& inner = part->detection;
    return std::ranges::any_of(boxes, [&](const Annotation& whole) {
      return whole.track && whole.detection.class_id == inner.class_id &&
             (overlap(intersect(whole.detection.box, inner.box), inner.box) > kPartOverlap ||
              overlap(whole.detection.box, inner.box) > 0.5);
    });
  });
  match(known, strong, true, is_near);
  match(young, strong, true, overlaps(kLeastStrongOverlap));
  match(young, strong, true, is_near);
  match(young, faint, false, overlaps(kLeastWeakOverlap));
  for (const Annotation* box : strong) tracks_.push_back({{box->detection.box, time}, *box});
}

void Tracker::carry(Annotation& box, double time) const {
  const auto track =
      std::ranges::find(tracks_, box.track, [](const Track& each) { return each.last.track; });
  if (!box.track || track == tracks_.end()) return;
  Mapping::between(track->motion.predict(time_), track->motion.predict(time)).apply(box);
}

std::vector<Annotation> Tracker::predict(double time) const {
  std::vector<Annotation> boxes;
  for (const Track& track : tracks_) {
    if (!track.is_shown || time < time_ || time - time_ > kSecondsRemembered) continue;
    carry(boxes.emplace_back(track.last), time);
    boxes.back().id = boxes.back().parent_id = -1;
  }
  return boxes;
}

void Tracker::remap(const Mapping& mapping) {
  for (Track& track : tracks_) {
    track.motion = {mapping(track.motion.predict(time_)), track.motion.time()};
    mapping.apply(track.last);
  }
}

}  // namespace npu
