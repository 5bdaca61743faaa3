// What an object looks like, which tells it from another that has come to the same place.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/detections/detection.h"
#include "runtime/preprocess/frame.h"

namespace npu {

/// A vector of length 1, or nothing.
using Features = std::vector<float>;

/// Gives the colours of a box of the tracker's.
using ColorReader = std::function<Features(const Box&)>;

Features normalized(Features features);

/// Histograms of level stripes through the middle of a box, from a few hundred of its pixels.
/// `box` is in fractions of the upright frame.
Features read_colors(const Frame& frame, const Box& box);

/// A running mean of one object's features.
class Appearance {
 public:
  void learn(const Features& features);

  /// From 1 for features as near as this object's usually are, to −1 for those of another object.
  /// The scale is the object's own, so it suits any kind of embedding. Empty where too little is
  /// known.
  [[nodiscard]] std::optional<double> likeness(const Features& features) const;

 private:
  [[nodiscard]] double distance(const Features& features) const;

  Features mean_;
  double usual_distance_ = 0;
  int count_ = 0;
};

}  // namespace npu
