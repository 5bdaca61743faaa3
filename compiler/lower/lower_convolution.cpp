#include "compiler/lower/lower_convolution.h"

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
  if (const std::optional<View>& residual = std::get<Convolution>(layer.operation).residual) {
    const Tensor& added = tensors[residual->tensor];
    activation.lowest -= residual_ratio(layer, tensors) * (added.largest() - added.zero_point);
    activation.highest += residual_ratio(layer, tensors) * added.zero_point;
  }
  return activation;
}

}  // namespace

NarrowKernel lower_narrow_kernel(const Layer& layer, const LayerPlan& plan,
                                 std::span<const Tensor> tensors, const RoundedWeights& weights) {
  const auto [curve, unit] = fit_curve(describe_activation(layer, plan, tensors));
  NarrowKernel kernel{{weights.values.begin(), weights.values.end()}, {}, {}, {}, curve};
  for (std::size_t channel = 0; channel < weights.steps.size(); ++channel) {
    const double positions = weights.steps[channel] / unit;
    const int shift = std::clamp(-1 - std::ilogb(positions), kMinShift, kMaxShift - 3);
    kernel.shift.push_back(static_cast<std::int8_t>(shift));
    kernel.multiplier.push_back(
        static_cast<std::int16_t>(mantissa_at(positions, shift + 15, kMaxInt16)));
    // The half makes the shift round.
    const double bias = weights.bias[channel] / weights.steps[channel] +
                        (shift > 0 ? std::ldexp(0.5, shift) - 0.5 : 0);
    kernel.bias.push_back(mantissa_at(bias, 0, 1 << 30));
  }
  kernel.residual_multiplier =
      mantissa_at(residual_ratio(layer, tensors), 15 + kFractionBits - kResidualBits, kMaxInt16);
  return kernel;
}

WideKernel lower_wide_kernel(const Layer& layer, const LayerPlan& plan,
                             std::span<const Tensor> tensors) {
  RoundedWeights weights =
      round_to_nearest(FoldedWeights(layer, plan, tensors, true), plan.bias, true);
  auto [origin, knots, unit] = fit_knots(describe_activation(layer, plan, tensors));
  WideKernel kernel{std::move(weights.values),
                    {},
                    {},
                    origin,
                    std::move(knots),
                    to_factor(std::ldexp(residual_ratio(layer, tensors), kFractionBits))};
  for (std::size_t channel = 0; channel < weights.steps.size(); ++channel) {
    kernel.bias.push_back(std::llround(weights.bias[channel] / weights.steps[channel]));
    kernel.factors.push_back(to_factor(weights.steps[channel] / unit));
  }
  return kernel;
}

}  // namespace npu
