#include "runtime/events/event_detector.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "runtime/events/boundaries.h"
#include "runtime/tracking/tracker.h"

namespace npu {
namespace {

/// An object has changed sides once it is this many of its sizes beyond the boundary,
constexpr double kBoundaryMargin = 0.2;
/// or once it has been beyond it at all for this many seconds, having come from afar.
constexpr double kSettlingTime = 0.5;

/// A box that is cut off by the picture's edge still stands in a zone that reaches that edge.
Point foot_of(const Box& box, const Box& picture) {
  constexpr float kInset = 0.01F;
  return {(box.left + box.right) / 2, std::min(box.bottom, picture.bottom - kInset)};
}

}  // namespace

bool EventDetector::Side::settle(double time) {
  const bool is_far = std::abs(depth) >= 1;
  if ((depth > 0) == is_positive) {
    across_since.reset();
    is_firm = is_firm || is_far;
    return false;
  }
  across_since = std::min(across_since.value_or(time), time);
  if (!is_far && !(is_firm && time - *across_since >= kSettlingTime)) return false;
  *this = {depth, !is_positive, is_far, *across_since};
  return true;
}

void EventDetector::set_boundaries(std::vector<Boundary> boundaries) {
  const auto is_same = [](const Point& a, const Point& b) { return a.x == b.x && a.y == b.y; };
  for (const Boundary& old : boundaries_) {
    const auto fresh = std::ranges::find_if(boundaries, [&](const Boundary& each) {
      return each.name == old.name && each.is_line() == old.is_line();
    });
    const bool is_kept = fresh != boundaries.end();
    if (is_kept) *fresh = {old.name, fresh->points, old.left, old.right};
    // A line that moves over an object has not been crossed.
    if (!old.is_line() || (is_kept && std::ranges::equal(old.points, fresh->points, is_same)))
      continue;
    for (auto& [track, object] : objects_) object.lines.erase(old.name);
  }
  boundaries_ = std::move(boundaries);
  for (auto& [track, object] : objects_) leave_zones(track, object, false);
}

VideoEvent& EventDetector::add(VideoEvent::Type type, const std::string& name, int track,
                               const Object& object) {
  return events_.emplace_back(VideoEvent{type, name, track, object.label});
}

void EventDetector::move(Object& object, const Box& box, const Picture& picture) {
  const Box whole = to_box({0, 0, picture.width, picture.height});
  const Point from{object.place.x * whole.right, object.place.y * whole.bottom};
  const Point to = foot_of(box, whole);
  const double margin = std::max(kBoundaryMargin * std::sqrt(box.width() * box.height()), 1.0);
  for (std::size_t i = 0; i < boundaries_.size(); ++i) {
    const std::string& name = boundaries_[i].name;
    if (!boundaries_[i].is_line()) {
      const double depth = depth_in_zone(outlines_[i], to, whole) / margin;
      const auto [side, is_new] = object.zones.try_emplace(name);
      // An object that is first seen in a zone has entered it, however near its edge.
      side->second.depth = is_new && depth > 0 ? std::max(depth, 1.0) : depth;
      continue;
    }
    const double depth = distance_to_left(outlines_[i], to) / margin;
    Side& side = object.lines.try_emplace(name, Side{depth, depth > 0}).first->second;
    const bool goes_around =
        (depth > 0) != (side.depth > 0) && !passes_between(outlines_[i], from, to);
    // A crossing that has yet to settle still counts if the object returns around the line's end.
    if (goes_around) side = {depth, !side.is_positive};
    side.depth = depth;
  }
  object.place = {to.x / whole.right, to.y / whole.bottom};
  object.last_seen = picture.time;
}

void EventDetector::settle(int track, Object& object, double time) {
  using enum VideoEvent::Type;
  for (Boundary& boundary : boundaries_) {
    std::map<std::string, Side>& sides = boundary.is_line() ? object.lines : object.zones;
    const auto found = sides.find(boundary.name);
    if (found == sides.end()) continue;
    Side& side = found->second;
    const double since = side.since;
    const bool has_changed = side.settle(time);
    if (boundary.is_line()) {
      if (!has_changed) continue;
      ++(side.is_positive ? boundary.left : boundary.right);
      add(kCross, boundary.name, track, object).direction = side.is_positive ? "left" : "right";
      continue;
    }
    if (has_changed && side.is_positive) add(kEnter, boundary.name, track, object);
    if (has_changed && !side.is_positive)
      add(kLeave, boundary.name, track, object).seconds = std::max(side.since - since, 0.0);
    const double stay = object.last_seen - side.since;
    if (side.is_positive && dwell > 0 && stay >= dwell && !std::exchange(side.has_dwelt, true))
      add(kDwell, boundary.name, track, object).seconds = stay;
  }
}

/// Otherwise it leaves only the zones that are no more.
void EventDetector::leave_zones(int track, Object& object, bool are_all_left) {
  std::erase_if(object.zones, [&](const auto& entry) {
    const bool stays = !are_all_left && std::ranges::any_of(boundaries_, [&](const Boundary& each) {
      return !each.is_line() && each.name == entry.first;
    });
    if (!stays && entry.second.is_positive) {
      add(VideoEvent::Type::kLeave, entry.first, track, object).seconds =
          std::max(object.last_seen - entry.second.since, 0.0);
    }
    return !stays;
  });
}

std::vector<VideoEvent> EventDetector::update(const std::vector<Annotation*>& boxes,
                                              const Picture& picture) {
  const Box whole = to_box({0, 0, picture.width, picture.height});
  outlines_.resize(boundaries_.size());
  for (std::size_t i = 0; i < boundaries_.size(); ++i)
    move_points(outlines_[i] = boundaries_[i].points, Mapping{whole.right, whole.bottom});

  std::set<int> seen;
  for (Annotation* box : boxes) {
    const Point foot = foot_of(box->detection.box, whole);
    for (std::size_t i = 0; i < boundaries_.size(); ++i) {
      if (!boundaries_[i].is_line() && depth_in_zone(outlines_[i], foot, whole) > 0)
        box->zones.push_back(boundaries_[i].name);
    }
    if (!box->track || !seen.insert(*box->track).second) continue;
    const auto [entry, is_new] =
        objects_.try_emplace(*box->track, Object{box->label, {}, picture.time, picture.time});
    if (is_new) add(VideoEvent::Type::kAppear, "", *box->track, entry->second);
    if (is_new && picture.remembered && picture.remembered->contains(*box->track)) {
      move(entry->second, picture.remembered->at(*box->track), picture);
      entry->second.zones.clear();
    }
    move(entry->second, box->detection.box, picture);
  }

  for (auto entry = objects_.begin(); entry != objects_.end();) {
    const int track = entry->first;
    Object& object = entry->second;
    settle(track, object, picture.time);
    const bool may_return = picture.remembered
                                ? picture.remembered->contains(track)
                                : std::abs(picture.time - object.last_seen) <= kSecondsRemembered;
    if (seen.contains(track) || may_return) {
      ++entry;
      continue;
    }
    leave_zones(track, object, true);
    add(VideoEvent::Type::kDisappear, "", track, object).seconds =
        std::max(object.last_seen - object.first_seen, 0.0);
    entry = objects_.erase(entry);
  }

  for (Boundary& zone : boundaries_) {
    if (zone.is_line()) continue;
    zone.inside = static_cast<int>(std::ranges::count_if(objects_, [&](const auto& entry) {
      const auto side = entry.second.zones.find(zone.name);
      return side != entry.second.zones.end() && side->second.is_positive;
    }));
  }
  return std::exchange(events_, {});
}

}  // namespace npu
