#include "compiler/lower/lower.h"

#include "compiler/lower/activation.h"
#include "compiler/lower/factor.h"

namespace npu {
namespace {

/// The residual's step, in steps of the output. 0 where there is none.
double residual_ratio(const Layer& layer, std::span<const Tensor> tensors) {
  const std::optional<View>& residual = std::get<Convolution>(layer.operation).residual;
  return residual ? double{tensors[residual->tensor].scale} / tensors[layer.output].scale : 0;
}

Activation describe_activation(const Layer& layer, const LayerPlan& plan,
                               std::span<const Tensor> tensors) {
  const Tensor& output = tensors[layer.output];
  Activation activation{plan.function, output.scale, -1.0 * output.zero_point,
                        1.0 * output.largest() - output.zero_point};
  if (!plan.channel_gains.empty()) activation.largest_gain = std::ranges::max(plan.channel_gains);
  if (const std::optional<View>& residual = std::get<Convolution>(layer.operation).residual) {
    const Tensor& added = tensors[residual->tensor];
    activation.lowest -= residual_ratio(layer, tensors) * (added.largest() - added.zero_point);
    activation.highest += residual_ratio(layer, tensors) * added.zero_point;
  }
  return activation;
}

/// The activation in steps that are `fineness` times as fine.
Activation refined(Activation activation, double fineness) {
  activation.step /= fineness;
  activation.lowest *= fineness;
  activation.highest *= fineness;
  return activation;
}

/// A curve counts in fractions of this many of the output's steps.
int curve_step(const Tensor& output) {
  return output.bits == 8 ? 1 : 1 << kFineOutputBits;
}

/// With whole gains, half of a 16-bit output's values would be ties when the next kernel drops
/// their low bits, and would all be rounded up.
constexpr double kTieBreakingFineness = 8.0 / 7;

/// Gains magnify a curve's rounding, so it may then count in steps that are 2 or 4 times as fine.
std::pair<FittedCurve, double> fit_finest_curve(const Layer& layer, const LayerPlan& plan,
                                                std::span<const Tensor> tensors) {
  const Tensor& output = tensors[layer.output];
  Activation activation =
      refined(describe_activation(layer, plan, tensors), 1.0 / curve_step(output));
  activation.keeps_fractions = output.bits > 8;
  if (output.bits > 8 && plan.channel_gains.empty())
    return {fit_curve(refined(activation, kTieBreakingFineness)), kTieBreakingFineness};
  std::pair best = {fit_curve(activation), 1.0};
  for (int fineness = 2; fineness <= kPlainGain / kUnitGain && activation.largest_gain > 1;
       fineness *= 2) {
    FittedCurve finer = fit_curve(refined(activation, fineness));
    finer.error /= fineness;
    if (finer.error < best.first.error) best = {finer, fineness};
  }
  return best;
}

/// The factor that takes an aligned residual to the units of a curve's values.
double residual_gain(const Layer& layer, std::span<const Tensor> tensors) {
  const std::optional<View>& residual = std::get<Convolution>(layer.operation).residual;
  const int alignment = residual && tensors[residual->tensor].bits > 8 ? -1 : kResidualBits;
  return std::ldexp(residual_ratio(layer, tensors) / curve_step(tensors[layer.output]),
                    kFractionBits - alignment);
}

std::vector<std::int16_t> lower_gains(const LayerPlan& plan, double unit) {
  std::vector<std::int16_t> gains;
  gains.reserve(plan.channel_gains.size());
  for (const float gain : plan.channel_gains)
    gains.push_back(static_cast<std::int16_t>(gain * unit));
  return gains;
}

template <typename Weight>
CurveKernel<Weight> lower_curve_kernel(const Layer& layer, const LayerPlan& plan,
                                       std::span<const Tensor> tensors,
                                       const RoundedWeights& weights) {
  const auto [fitted, fineness] = fit_finest_curve(layer, plan, tensors);
  const double unit = fitted.unit;
  CurveKernel<Weight> kernel{
      {weights.values.begin(), weights.values.end()}, {}, {}, {}, fitted.curve};
  kernel.gains = lower_gains(plan, kPlainGain / fineness);
  if (fineness != 1 && kernel.gains.empty())
    kernel.gains.assign(plan.bias.size(),
                        static_cast<std::int16_t>(std::lround(kPlainGain / fineness)));
  for (std::size_t channel = 0; channel < weights.steps.size(); ++channel) {
    const double positions = weights.steps[channel] / unit;
    const int shift = std::clamp(-1 - std::ilogb(positions), kMinShift, kMaxShift - 3);
    kernel.shift.push_back(static_cast<std::int8_t>(shift));
    kernel.multiplier.push_back(
        static_cast<std::int16_t>(mantissa_at(positions, shift + 15, kMaxInt16)));
    // Half of the shift's divisor in the bias makes the shift round to the nearest.
    const double bias = static_cast<double>(weights.whole_bias(channel)) -
                        fitted.lead / weights.steps[channel] +
                        (shift > 0 ? std::ldexp(0.5, shift) - 0.5 : 0);
    kernel.bias.push_back(mantissa_at(bias, 0, 1 << 30));
  }
  kernel.residual_multiplier = mantissa_at(residual_gain(layer, tensors) * fineness, 15, kMaxInt16);
  return kernel;
}

WideKernel lower_wide_kernel(const Layer& layer, const LayerPlan& plan,
                             std::span<const Tensor> tensors, const RoundedWeights& weights) {
  auto [origin, knots, unit] = fit_knots(describe_activation(layer, plan, tensors));
  WideKernel kernel{weights.values,
                    {},
                    {},
                    origin,
                    std::move(knots),
                    to_factor(std::ldexp(residual_ratio(layer, tensors), kFractionBits)),
                    lower_gains(plan, kUnitGain)};
  for (std::size_t channel = 0; channel < weights.steps.size(); ++channel) {
    kernel.bias.push_back(weights.whole_bias(channel));
    kernel.factors.push_back(to_factor(weights.steps[channel] / unit));
  }
  return kernel;
}

}  // namespace

bool suits_medium_kernel(const Layer& layer, const LayerPlan& plan,
                         std::span<const Tensor> tensors) {
  // With more weights a channel, the accumulator leaves each hardly more than 8 bits.
  constexpr std::size_t kDeepest = 4608;
  // The error is in a curve's steps, of which an output has 255 or 512.
  constexpr double kLargestError = 4;
  return plan.weights.size() <= kDeepest * plan.bias.size() &&
         residual_gain(layer, tensors) * kTieBreakingFineness < 1 &&
         fit_finest_curve(layer, plan, tensors).first.error <= kLargestError;
}

void lower_convolution(const Layer& layer, const LayerPlan& plan, std::span<const Tensor> tensors,
                       const RoundedWeights& weights, Convolution& convolution) {
  if (weights.kind == KernelKind::kWide) {
    convolution.kernel = lower_wide_kernel(layer, plan, tensors, weights);
  } else if (weights.kind == KernelKind::kMedium) {
    convolution.kernel = lower_curve_kernel<std::int16_t>(layer, plan, tensors, weights);
  } else {
    convolution.kernel = lower_curve_kernel<std::int8_t>(layer, plan, tensors, weights);
  }
}

}  // namespace npu
