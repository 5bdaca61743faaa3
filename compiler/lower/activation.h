// A convolution's activation function as a curve, or as knots.
#pragma once

#include <optional>
#include <vector>

#include "compiler/fuse/function.h"
#include "runtime/format/layer.h"

namespace npu {

/// An activation function, with the quantization step and the limits of its output tensor.
struct Activation {
  std::optional<Function> function;  ///< Absent for the identity.
  double step;
  /// Beyond these values, in steps, the output saturates whatever is added.
  double lowest;
  double highest;
  double largest_gain = 1;  ///< The largest gain of a channel after the function.
  /// Whether the output is finer than `step`, so that a curve's values are not rounded to steps.
  bool keeps_fractions = false;
};

struct FittedCurve {
  Curve curve;
  double unit;      ///< The argument from one position to the next.
  double error;     ///< The largest error, in steps.
  double lead = 0;  ///< Subtracted from the argument, to cancel the drift of rounding.
};

struct FittedKnots {
  int origin;
  std::vector<std::int32_t> knots;
  double unit;
};

/// Both fits cover just the arguments at which the saturated output still changes, and put 0
/// between two segments, since most functions have their corner there.
FittedCurve fit_curve(const Activation& activation);
FittedKnots fit_knots(const Activation& activation);

}  // namespace npu
