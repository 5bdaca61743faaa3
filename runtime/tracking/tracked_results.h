#pragma once

#include "runtime/heads/detector.h"
#include "runtime/tracking/tracker.h"

namespace npu {

/// Frames a second, for pictures that have neither timestamps nor a frame rate.
inline constexpr double kAssumedRate = 30;

/// Gives the detections of a video's frames their tracks, as npunms and nputrack do together.
class TrackedResults {
 public:
  /// The score above which a run must give its boxes.
  [[nodiscard]] float least_score(const Thresholds& thresholds) const {
    return std::min(thresholds.score, tracker_.options.weak_score);
  }

  /// Sets the time of the next frame, from its number where it has no timestamp in nanoseconds.
  void move_to(std::int64_t index, std::optional<std::uint64_t> pts) {
    time_ = pts ? 1e-9 * static_cast<double>(*pts) : static_cast<double>(index) / kAssumedRate;
  }

  /// `frame` is the one that the results are of, or null for tensors.
  std::vector<Annotation> detect(Detector& detector, const Results& results,
                                 const Thresholds& thresholds, const ClassChoice& classes,
                                 const Frame* frame);

 private:
  Tracker tracker_;
  double time_ = 0;
};

}  // namespace npu
