#include "runtime/tracking/motion.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

// Standard deviations, in sizes of the box.
constexpr double kMeasurementNoise = 0.1;
constexpr double kFirstSpeed = 2;
/// How far the speed wanders in one second.
constexpr double kSpeedChange = 0.6;
/// A size that is this many seconds old counts as much as a new one.
constexpr double kSizeMemory = 0.25;
/// A box that is not seen slows down over this many seconds, since few keep their course for long.
constexpr double kCoasting = 4;

std::array<double, 2> centre_of(const Box& box) {
  return {(double{box.left} + box.right) / 2, (double{box.top} + box.bottom) / 2};
}

double squared(double value) {
  return value * value;
}

}  // namespace

Motion::Axis Motion::Axis::after(double seconds, double scale) const {
  const double noise = squared(kSpeedChange * scale) * seconds;
  Axis later = *this;
  later.position += speed * seconds / (1 + squared(seconds / kCoasting));
  later.position_variance +=
      seconds * (2 * covariance + seconds * speed_variance) + noise * squared(seconds) / 3;
  later.covariance += seconds * speed_variance + noise * seconds / 2;
  later.speed_variance += noise;
  return later;
}

void Motion::Axis::correct(double measured, double variance) {
  const double total = position_variance + variance;
  const double innovation = measured - position;
  position += position_variance / total * innovation;
  speed += covariance / total * innovation;
  speed_variance -= squared(covariance) / total;
  covariance *= variance / total;
  position_variance *= variance / total;
}

Motion::Motion(const Box& box, double time)
    : axes_{{{.position = centre_of(box)[0], .size = box.width()},
             {.position = centre_of(box)[1], .size = box.height()}}},
      time_(time) {
  for (Axis& axis : axes_) {
    axis.position_variance = squared(kMeasurementNoise * scale());
    axis.speed_variance = squared(kFirstSpeed * scale());
  }
}

double Motion::scale() const {
  return std::max(std::sqrt(axes_[0].size * axes_[1].size), 1.0);
}

Box Motion::predict(double time) const {
  const auto side = [&](const Axis& axis, double sign) {
    return static_cast<float>(axis.after(std::max(time - time_, 0.0), scale()).position +
                              sign * axis.size / 2);
  };
  return {side(axes_[0], -1), side(axes_[1], -1), side(axes_[0], 1), side(axes_[1], 1)};
}

double Motion::distance(const Box& box, double time) const {
  double sum = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    const Axis later = axes_[i].after(std::max(time - time_, 0.0), scale());
    sum += squared(centre_of(box)[i] - later.position) /
           (later.position_variance + squared(kMeasurementNoise * scale()));
  }
  return std::sqrt(sum);
}

void Motion::update(const Box& box, float score, double time) {
  const double seconds = std::max(time - time_, 0.0);
  const double trust = std::clamp(double{score}, 0.1, 1.0);
  const double share = seconds / (seconds + kSizeMemory) * trust;
  const double size = scale();
  for (std::size_t i = 0; i < 2; ++i) {
    axes_[i] = axes_[i].after(seconds, size);
    axes_[i].correct(centre_of(box)[i], squared(kMeasurementNoise * size) / trust);
    axes_[i].size += ((i == 0 ? box.width() : box.height()) - axes_[i].size) * share;
  }
  time_ = time;
}

}  // namespace npu
