// A convolution's activation function as a curve, or as knots.
#pragma once

#include <optional>
#include <vector>

#include "compiler/fuse/function.h"
#include "runtime/format/layer.h"

namespace npu {

/// A function, in the steps of the tensor that it ends in.
struct Activation {
  std::optional<Function> function;  ///< Absent for the identity.
  double step;
  /// Beyond these values, in steps, the output saturates whatever is added.
  double lowest;
  double highest;
  double largest_gain = 1;  ///< That any channel has after it.
  /// Whether the output is finer than these steps, so that a curve's values are not rounded to
  /// them.
  bool keeps_fractions = false;
};

struct FittedCurve {
  Curve curve;
  double unit;      ///< The argument from one position to the next.
  double error;     ///< The largest, in steps.
  double lead = 0;  ///< To be taken from the argument.
};

struct FittedKnots {
  int origin;
  std::vector<std::int32_t> knots;
  double unit;
};

/// Both cover just the arguments at which the saturated output still changes, with 0 between two
/// segments, where most functions have their corner.
FittedCurve fit_curve(const Activation& activation);
FittedKnots fit_knots(const Activation& activation);

}  // namespace npu
