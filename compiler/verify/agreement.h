// How far the integer model's detections agree with the float model's, in each head's own metric.
#pragma once

#include <optional>
#include <vector>

#include "compiler/verify/average_precision.h"
#include "runtime/heads/results.h"

namespace npu {

/// The float model's detections above this score are taken as the truth.
inline constexpr float kTrueScore = 0.25F;

/// What the float model has found in one picture.
struct Truth {
  std::vector<Detection> boxes;       ///< For a head that ranks its detections, also faint ones.
  std::vector<Annotation> confident;  ///< With all that the head gives of them.

  static Truth of(const Results& results, const Thresholds& thresholds);
};

class Agreement {
 public:
  /// Takes the model's results for one picture.
  Agreement(const Truth& truth, const Results& results);
  Agreement() = default;

  Agreement& operator+=(const Agreement& other);

  /// From 0 to 100, or nothing where the float model has found nothing. Where a head gives more
  /// than boxes, it is the lower of the boxes' figure and the other. `weighs_boxes` counts each box
  /// alike, and not each class.
  [[nodiscard]] std::optional<double> percent(bool weighs_boxes) const;

 private:
  void add_one_by_one(const Head& head, const std::vector<Annotation>& truth,
                      const std::vector<Annotation>& found, const Fit& fit);

  PrecisionMeter boxes_;
  PrecisionMeter details_;  ///< Of masks, keypoints or polygons.
  double sum_ = 0;          ///< Of weighted likenesses, for a head that does not rank.
  double weight_ = 0;
};

}  // namespace npu
