#include "compiler/lower/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "runtime/arithmetic/fixed_point.h"

namespace npu {
namespace {

constexpr double kFraction = 1 << kFractionBits;

/// The function's values, in output steps. Where it gives NaN, the value before is repeated.
std::vector<double> evaluate_at(const Activation& activation, const std::vector<float>& arguments) {
  const std::vector<float> results =
      activation.function ? (*activation.function)(arguments) : arguments;
  const auto first =
      std::ranges::find_if_not(results, [](float value) { return std::isnan(value); });
  double last = first == results.end() ? 0 : *first;
  std::vector<double> values;
  for (const float result : results) {
    if (!std::isnan(result)) last = result;
    values.push_back(last / activation.step);
  }
  return values;
}

double saturated(const Activation& activation, double value) {
  return std::clamp(value, activation.lowest, activation.highest);
}

struct Domain {
  double low;
  double high;
};

/// An error of this many steps is lost in the output's own rounding.
double negligible(const Activation& activation) {
  return activation.keeps_fractions ? 0.03 : 0.1;
}

/// Rounding to steps takes halves up, which adds this to a value on average.
double rounding_drift(const Activation& activation) {
  return activation.keeps_fractions ? 0 : 0.5 / kFraction;
}

Domain find_domain(const Activation& activation) {
  const double tolerance = negligible(activation) / activation.largest_gain;
  // The function is sampled from 2^-40 to 2^40 on either side of 0, a 32nd of an octave apart.
  constexpr int kPerOctave = 32;
  constexpr int kLastIndex = 40 * kPerOctave;
  std::vector<float> arguments;
  for (int i = kLastIndex; i >= -kLastIndex; --i)
    arguments.push_back(-std::exp2(static_cast<float>(i) / kPerOctave));
  for (std::size_t i = arguments.size(); i-- > 0;) arguments.push_back(-arguments[i]);
  const std::vector<double> values = evaluate_at(activation, arguments);
  const auto differs_from = [&](double end) {
    return [&, limit = saturated(activation, end)](double value) {
      return std::abs(saturated(activation, value) - limit) > tolerance;
    };
  };
  const auto first = std::ranges::find_if(values, differs_from(values.front()));
  const auto last = std::find_if(values.rbegin(), values.rend(), differs_from(values.back()));
  if (first == values.end() || last == values.rend()) return {-1, 1};
  return {std::min(arguments[first - values.begin() - 1], 0.0F),
          std::max(arguments[values.rend() - last], 0.0F)};
}

/// Equal segments, of which `below` lie left of 0.
struct Segments {
  double width;
  int below;

  [[nodiscard]] float argument(double position) const {
    return static_cast<float>((position - below) * width);
  }
};

/// The narrowest `count` segments that cover the domain, widened by the factor `slack`.
Segments cover(const Domain& domain, int count, double slack) {
  Segments best{HUGE_VAL, 0};
  for (int below = domain.low < 0 ? 1 : 0; below < count; ++below) {
    const double width =
        std::max(below == 0 ? 0 : -domain.low / below, domain.high / (count - below));
    if (width < best.width) best = {width, below};
  }
  best.width *= slack;
  return best;
}

/// Chebyshev's nodes, where a parabola through three values errs least, and places to check it.
constexpr std::array kPlaces = {0.0669873, 0.5, 0.9330127, 0.0, 0.25, 0.75, 255.0 / 256};
/// Rescaling saturates no sooner than this many positions from 0.
constexpr int kFarthestPosition = 16350;
/// How many more places are checked on each side of 0, for what the segments may leave out.
constexpr int kOuterChecks = 16;

std::int16_t to_coefficient(double steps) {
  return static_cast<std::int16_t>(
      std::lround(std::clamp<double>(steps * kFraction, kMinInt16, kMaxInt16)));
}

/// One way to lay a curve out, and the positions at which the function is needed for it.
struct Layout {
  Segments segments;
  double slope;  ///< Of the ramp, in steps for each unit of the argument.
  int zoom;
  std::vector<double> positions;

  Layout(const Segments& chosen, double ramp_slope, const Domain& domain, int zoom_bits = 0)
      : segments(chosen), slope(ramp_slope), zoom(zoom_bits) {
    for (int segment = 0; segment < Curve::kSegments; ++segment) {
      for (const double place : kPlaces)
        positions.push_back((segment - chosen.below + place) * (1 << (kSegmentBits - zoom)));
    }
    for (int i = 1; i <= kOuterChecks; ++i) {
      for (const double end : {domain.low, domain.high})
        positions.push_back(std::round(end / unit() * i / kOuterChecks));
    }
  }

  [[nodiscard]] double unit() const { return segments.width / (1 << (kSegmentBits - zoom)); }
};

/// The slope from `from` to `to` times the domain's upper end, in steps for each unit of argument.
double measure_slope(const Activation& activation, const Domain& domain, double from, double to) {
  const std::vector<double> ends = evaluate_at(
      activation, {static_cast<float>(from * domain.high), static_cast<float>(to * domain.high)});
  return domain.high > 0 ? (ends[1] - ends[0]) / ((to - from) * domain.high) : 0;
}

/// Wider segments may put a second corner, such as HardSwish's at 3, between two of them. With a
/// ramp, they need cover no more to the right of 0 than to the left.
std::vector<Layout> list_layouts(const Activation& activation, const Domain& domain) {
  constexpr int kWidths = 32;
  const double slope = measure_slope(activation, domain, 0.75, 1);
  const double extent =
      std::max(-domain.low, domain.high / kFarthestPosition * kCurvePositions / 2);
  std::vector<Layout> layouts;
  for (int i = 0; i < kWidths; ++i) {
    const double slack = std::exp2(1.0 * i / kWidths);
    layouts.emplace_back(cover(domain, Curve::kSegments, slack), 0, domain);
    if (extent < domain.high)
      layouts.emplace_back(cover({-extent, extent}, Curve::kSegments, slack), slope, domain);
    // Where the argument goes far beyond the bend, segments would otherwise be wasted on the ramp.
    for (int zoom = 1; zoom <= kMaxZoom && std::ldexp(extent, 1 - zoom) > -domain.low; ++zoom) {
      const double near = std::max(-domain.low, std::ldexp(extent, -zoom));
      layouts.emplace_back(cover({-near, near}, Curve::kSegments, slack), slope, domain, zoom);
    }
  }
  // A ramp rises by under 2 a position. Narrower segments may allow that, but cover less.
  const double steepest = 1.999 / kFraction / std::abs(slope) * (1 << kSegmentBits);
  if (steepest < 2 * extent / Curve::kSegments &&
      domain.high / steepest * (1 << kSegmentBits) < kFarthestPosition) {
    layouts.emplace_back(Segments{steepest, Curve::kSegments / 2}, slope, domain);
  }
  return layouts;
}

Curve fit_parabolas(const Layout& layout, const double* values, double drift) {
  Curve curve{layout.segments.below << kSegmentBits};
  curve.zoom = layout.zoom;
  curve.ramp = to_coefficient(std::ldexp(layout.slope * layout.unit(), 14));
  curve.ramp = std::max(curve.ramp, -kMaxInt16);
  for (std::size_t segment = 0; segment < Curve::kSegments; ++segment) {
    const auto bend = [&](std::size_t node) {
      const std::size_t i = segment * kPlaces.size() + node;
      return std::clamp(values[i], -1e6, 1e6) -
             std::ldexp(std::max(layout.positions[i], 0.0) * curve.ramp, -14) / kFraction;
    };
    const double extent = kPlaces[2] - kPlaces[1];
    const double quadratic = (bend(0) - 2 * bend(1) + bend(2)) / (2 * extent * extent);
    const double linear = (bend(2) - bend(0)) / (2 * extent) - quadratic;
    curve.constant[segment] = to_coefficient(bend(1) - linear / 2 - quadratic / 4 - drift);
    curve.linear[segment] = to_coefficient(linear);
    curve.quadratic[segment] = to_coefficient(quadratic);
  }
  return curve;
}

/// The curve's largest error, in steps, including that of rounding the argument to a position.
double measure_error(const Activation& activation, std::span<const double> positions,
                     const Curve& curve, const double* values) {
  double worst = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const double fitted = evaluate(curve, saturate16(std::llround(positions[i]))) / kFraction;
    // Only a channel whose values are small can have a large gain.
    const double gain = std::min(activation.largest_gain,
                                 (activation.highest - activation.lowest) / std::abs(values[i]));
    worst = std::max(worst, std::max(gain, 1.0) * std::abs(saturated(activation, fitted) -
                                                           saturated(activation, values[i])));
  }
  return worst;
}

/// A ramp alone, which is all that a rectifier or the identity needs. It is finer than parabolas,
/// and vector kernels take less time over it.
FittedCurve fit_ramp(const Activation& activation, const Domain& domain,
                     const std::vector<float>& arguments, const std::vector<double>& values) {
  const double slope = measure_slope(activation, domain, 0.25, 0.75);
  FittedCurve best{{}, 0, HUGE_VAL};
  for (const int start : {0, kLowestRampStart}) {
    const double extent = start == 0 ? domain.high : std::max(domain.high, -domain.low);
    const double ramp = std::ceil(std::ldexp(slope * kFraction * extent / kFarthestPosition, 14));
    if (!(ramp >= 1 && ramp <= kMaxInt16)) continue;
    FittedCurve fitted{{.ramp = static_cast<int>(ramp), .ramp_start = start},
                       std::ldexp(ramp, -14) / kFraction / slope,
                       0,
                       rounding_drift(activation) / slope};
    std::vector<double> positions(arguments.begin(), arguments.end());
    for (double& position : positions) position /= fitted.unit;
    fitted.error = measure_error(activation, positions, fitted.curve, values.data());
    if (fitted.error < best.error) best = fitted;
  }
  return best;
}

}  // namespace

FittedCurve fit_curve(const Activation& activation) {
  const Domain domain = find_domain(activation);
  const std::vector<Layout> layouts = list_layouts(activation, domain);
  std::vector<float> arguments;
  for (const Layout& layout : layouts) {
    for (const double position : layout.positions)
      arguments.push_back(static_cast<float>(position * layout.unit()));
  }
  const std::vector<double> values = evaluate_at(activation, arguments);
  FittedCurve best = fit_ramp(activation, domain, arguments, values);
  // Parabolas may seem better only because they are checked at whole positions.
  if (best.error <= 1.5 / kFraction * activation.largest_gain && best.error < 0.25) return best;
  best.error = HUGE_VAL;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const double* own = &values[i * layouts[i].positions.size()];
    const Curve curve = fit_parabolas(layouts[i], own, rounding_drift(activation));
    const double error = measure_error(activation, layouts[i].positions, curve, own);
    // A wider curve rounds its argument more coarsely, so it has to be clearly better.
    if (error >= best.error - negligible(activation) / 5) continue;
    best = {curve, layouts[i].unit(), error};
  }
  return best;
}

FittedKnots fit_knots(const Activation& activation) {
  const Segments segments = cover(find_domain(activation), WideKernel::kSegments, 1);
  std::vector<float> arguments;
  for (int knot = 0; knot <= WideKernel::kSegments; ++knot)
    arguments.push_back(segments.argument(knot));
  FittedKnots fitted{segments.below << kKnotBits, {}, segments.width / (1 << kKnotBits)};
  for (const double value : evaluate_at(activation, arguments)) {
    fitted.knots.push_back(static_cast<std::int32_t>(
        std::lround(std::clamp<double>(value * kFraction, -kMaxKnot, kMaxKnot))));
  }
  return fitted;
}

}  // namespace npu
