#include "runtime/tracking/tracker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "runtime/detections/box_index.h"
#include "runtime/detections/suppression.h"
#include "runtime/tracking/assignment.h"

namespace npu {
namespace {

/// Where updates are further apart than an object is remembered, a gap counts as a pause only if it
/// is this many times the last interval.
constexpr double kStepsOfAPause = 3;
constexpr double kLeastWeakOverlap = 0.4;
/// A box that overlaps no track may still match one: within this many standard deviations,
constexpr double kFarthestDeviation = 3;
/// within this many of its own sizes, and with a height that differs by less than this factor.
constexpr double kFarthestSizes = 1.5;
constexpr double kLargestGrowth = 1.5;
/// A box that lies this much inside a tracked one of its class is taken for a part of it.
constexpr double kPartOverlap = 0.8;
/// A box shows what its object looks like only where this much of it is clear of others.
constexpr double kLeastClearness = 0.8;
/// A box that looks this much like a track's object competes for it without overlapping it.
constexpr double kLeastLikeness = 0.3;
/// What nearness and likeness count beside overlap.
constexpr double kNearnessWeight = 0.1;
constexpr double kLikenessWeight = 0.4;
/// An object that stays in sight keeps its track when its looks change, as when a light comes on,
/// unless another track wants its box.
constexpr double kUnlikeWeight = 0.02;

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

/// An area that touches every box which overlaps the expected one, or is near it.
Box search_area(const Box& expected) {
  const auto reach =
      static_cast<float>(kFarthestSizes * std::sqrt(expected.width() * expected.height()));
  const float x = (expected.left + expected.right) / 2;
  const float y = (expected.top + expected.bottom) / 2;
  return unite(expected, {x - reach, y - reach, x + reach, y + reach});
}

BoxIndex index_boxes(const std::vector<Annotation*>& annotations) {
  std::vector<Box> boxes;
  boxes.reserve(annotations.size());
  for (const Annotation* each : annotations) boxes.push_back(each->detection.box);
  return BoxIndex(boxes);
}

/// Takes out of `loose` what is only a part, or a second box, of an object that has its track.
void drop_parts(std::vector<Annotation*>& loose, std::vector<Annotation>& boxes) {
  std::vector<Annotation*> tracked;
  for (Annotation& box : boxes) {
    if (box.track) tracked.push_back(&box);
  }
  const BoxIndex index = index_boxes(tracked);
  std::erase_if(loose, [&](const Annotation* part) {
    const Detection& inner = part->detection;
    return std::ranges::any_of(index.find(inner.box), [&](int i) {
      const Detection& whole = tracked[i]->detection;
      return whole.class_id == inner.class_id &&
             (overlap(intersect(whole.box, inner.box), inner.box) > kPartOverlap ||
              overlap(whole.box, inner.box) > 0.5);
    });
  });
}

}  // namespace

/// Matches tracks with boxes for the largest total `gain`, and removes the pairs from both lists.
template <typename Gain>
void Tracker::match(std::vector<Track*>& tracks, std::vector<Annotation*>& boxes, bool are_strong,
                    const Gain& gain) {
  const BoxIndex index = index_boxes(boxes);
  std::vector<std::vector<Pairing>> rows;
  for (const Track* track : tracks) {
    std::vector<Pairing>& row = rows.emplace_back();
    for (const int i : index.find(search_area(track->motion.predict(time_)))) {
      const Detection& found = boxes[i]->detection;
      if (found.class_id == track->last.detection.class_id)
        row.push_back({i, gain(*track, *boxes[i])});
    }
  }
  const std::vector<int> columns = assign(rows, static_cast<int>(boxes.size()));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] < 0) continue;
    Track& track = *std::exchange(tracks[i], nullptr);
    Annotation& box = *std::exchange(boxes[columns[i]], nullptr);
    track.motion.update(box.detection.box, box.detection.score < 0 ? 1 : box.detection.score,
                        time_);
    if (!are_strong) continue;
    box.track = track.last.track;
    if (box.attributes.empty()) box.attributes = track.last.attributes;
    if (box.embedding.empty()) box.embedding = track.last.embedding;
    if (!box.text) box.text = track.last.text;
    confirm(track, box);
    track.is_shown = true;
  }
  std::erase(tracks, nullptr);
  std::erase(boxes, nullptr);
}

void Tracker::look_at(const std::vector<Annotation*>& boxes, const ColorReader& colors) {
  looks_.clear();
  const BoxIndex index = index_boxes(boxes);
  for (const Annotation* each : boxes) {
    const Box& box = each->detection.box;
    double covered = 0;
    for (const int i : index.find(box)) {
      const Detection& other = boxes[i]->detection;
      if (boxes[i] != each && other.class_id == each->detection.class_id)
        covered = std::max<double>(covered, overlap(intersect(other.box, box), box));
    }
    looks_[each] = {colors ? colors(box) : Features(), normalized(each->embedding), 1 - covered};
  }
}

double Tracker::likeness(const Track& track, const Annotation& box) const {
  const auto found = looks_.find(&box);
  if (found == looks_.end()) return 0;
  const Look& look = found->second;
  return track.embedding.likeness(look.embedding)
      .value_or(track.colors.likeness(look.colors).value_or(0));
}

void Tracker::confirm(Track& track, Annotation& box) {
  if (const Look& look = looks_.at(&box); look.clearness >= kLeastClearness) {
    track.colors.learn(look.colors);
    track.embedding.learn(look.embedding);
  }
  if (!box.track && ++track.hits >= options.hits)
    box.track = last_identity_ = last_identity_ % std::numeric_limits<int>::max() + 1;
  track.last = box;
}

void Tracker::update(std::vector<Annotation>& boxes, const std::vector<Detection>& weak,
                     double time, const ColorReader& colors) {
  const double previous = std::exchange(time_, time);
  const auto was_just_seen = [&](const Track& track) { return track.motion.time() >= previous; };
  const double step = time - previous;
  if (step < 0 || step > std::max(options.seconds_remembered, kStepsOfAPause * step_))
    tracks_.clear();
  step_ = std::exchange(has_updated_, true) ? step : 0;
  std::erase_if(tracks_, [&](const Track& track) {
    return !was_just_seen(track) &&
           (!track.last.track || time - track.motion.time() > options.seconds_remembered);
  });
  std::vector<Track*> confirmed;
  std::vector<Track*> tentative;
  for (Track& track : tracks_) {
    track.is_shown = false;
    (track.last.track ? confirmed : tentative).push_back(&track);
  }
  std::vector<Annotation*> strong;
  for (Annotation& box : boxes) {
    box.track.reset();
    if (!box.detection.box.is_empty()) strong.push_back(&box);
  }
  look_at(strong, colors);
  std::vector<Annotation> weak_boxes;
  std::vector<Annotation*> faint;
  weak_boxes.reserve(weak.size());
  faint.reserve(weak.size());
  for (const Detection& each : weak) {
    if (each.score > options.weak_score)
      faint.push_back(&weak_boxes.emplace_back(Annotation{each, ""}));
  }

  const auto overlaps = [&](double least) {
    return [&, least](const Track& track, const Annotation& box) {
      // A track that has been out of sight yields to one that has not.
      return (overlap(track.motion.predict(time), box.detection.box) - least) *
             (was_just_seen(track) ? 1 : 0.5);
    };
  };
  const auto is_near = [&](const Track& track, const Annotation& box) {
    return nearness(track.motion, box.detection.box, time);
  };
  match(confirmed, strong, true, [&](const Track& track, const Annotation& box) {
    const double by_overlap = overlaps(options.least_overlap)(track, box);
    const double near = is_near(track, box);
    const double like = likeness(track, box);
    if (by_overlap <= 0 && !(near > 0 && like > kLeastLikeness)) return 0.0;
    const double gain = std::max(by_overlap, 0.0) + kNearnessWeight * near +
                        kLikenessWeight * looks_.at(&box).clearness * like;
    return was_just_seen(track) ? std::max(gain, kUnlikeWeight * by_overlap) : gain;
  });
  match(confirmed, faint, false, overlaps(std::max(kLeastWeakOverlap, options.least_overlap)));
  drop_parts(strong, boxes);
  match(confirmed, strong, true, [&](const Track& track, const Annotation& box) {
    const double near = is_near(track, box);
    return near > 0 ? near + likeness(track, box) : 0;
  });
  match(tentative, strong, true, overlaps(options.least_overlap));
  match(tentative, strong, true, is_near);
  match(tentative, faint, false, overlaps(std::max(kLeastWeakOverlap, options.least_overlap)));
  for (Annotation* box : strong) {
    const Detection& found = box->detection;
    if (found.score < 0 || found.score >= options.new_track_score)
      confirm(tracks_.emplace_back(Track{{found.box, time}, found.box}), *box);
  }
}

std::map<int, Box> Tracker::list_origins() const {
  std::map<int, Box> origins;
  for (const Track& track : tracks_) {
    if (track.last.track) origins[*track.last.track] = track.origin;
  }
  return origins;
}

void Tracker::carry(const Track& track, Annotation& box, double time) const {
  if (box.track)
    Mapping::between(track.motion.predict(time_), track.motion.predict(time)).apply(box);
}

void Tracker::carry(std::vector<Annotation>& boxes, double time) const {
  std::map<std::optional<int>, const Track*> by_identity;
  for (const Track& track : tracks_) by_identity[track.last.track] = &track;
  for (Annotation& box : boxes) {
    if (by_identity.contains(box.track)) carry(*by_identity[box.track], box, time);
  }
}

std::vector<Annotation> Tracker::predict(double time) const {
  std::vector<Annotation> boxes;
  for (const Track& track : tracks_) {
    if (!track.is_shown || time < time_ || time - time_ > options.seconds_remembered) continue;
    carry(track, boxes.emplace_back(track.last), time);
    boxes.back().id = boxes.back().parent_id = -1;
  }
  return boxes;
}

void Tracker::remap(const Mapping& mapping) {
  for (Track& track : tracks_) {
    track.motion = {mapping(track.motion.predict(time_)), track.motion.time()};
    track.origin = mapping(track.origin);
    mapping.apply(track.last);
  }
}

}  // namespace npu
