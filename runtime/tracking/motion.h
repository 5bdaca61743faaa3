#pragma once

#include <array>

#include "runtime/detections/detection.h"

namespace npu {

/// A Kalman filter for a box whose centre moves at a nearly steady speed. Times are in seconds, and
/// all noise is in proportion to the box's size.
class Motion {
 public:
  Motion(const Box& box, double time);

  /// When the box was last seen.
  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] Box predict(double time) const;

  /// How far a box's centre is from the predicted one, in standard deviations.
  [[nodiscard]] double distance(const Box& box, double time) const;

  /// Corrects the filter with a measured box. One with a low score is trusted less.
  void update(const Box& box, float score, double time);

 private:
  struct Axis {
    double position;
    double speed = 0;
    double position_variance = 0;
    double covariance = 0;
    double speed_variance = 0;
    double size;

    [[nodiscard]] Axis after(double seconds, double scale) const;
    void correct(double measured, double variance);
  };

  [[nodiscard]] double scale() const;

  std::array<Axis, 2> axes_;
  double time_;
};

}  // namespace npu
