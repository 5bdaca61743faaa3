#include "compiler/lower/lower.h"

#include "compiler/lower/factor.h"
#include "compiler/lower/weights.h"
#include "runtime/arithmetic/real.h"
#include "runtime/format/validate.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Fills in one layer's numbers.
struct LayerLowering {
  const Layer& layer;
  const LayerPlan& plan;
  const std::vector<Tensor>& tensors;
  std::optional<RoundedWeights> weights;  ///< Only for a convolution.

  [[nodiscard]] const Tensor& input(std::size_t index = 0) const {
    return tensors[layer.inputs[index].tensor];
  }
  [[nodiscard]] const Tensor& output() const { return tensors[layer.output]; }
  /// An input's step, in steps of the output.
  [[nodiscard]] double ratio(std::size_t index = 0) const {
    return double{input(index).scale} / output().scale;
  }

  void operator()(Convolution& convolution) const {
    lower_convolution(layer, plan, tensors, *weights, convolution);
  }

  void operator()(MaxPool& /*pool*/) const {}
  void operator()(Gather& /*gather*/) const {}
  void operator()(Resample& resample) const {
    resample.factor = to_factor(std::ldexp(ratio(), -kResampleBits));
  }
  void operator()(Reduce& reduce) const { reduce.factor = to_factor(plan.gain * ratio()); }
  void operator()(MatMul& product) const { product.factor = to_factor(ratio() * input(1).scale); }

  void operator()(Arithmetic& arithmetic) const {
    if (arithmetic.kind == Arithmetic::Kind::kMultiply) {
      arithmetic.factor = to_factor(ratio() * input(1).scale);
    } else if (arithmetic.kind == Arithmetic::Kind::kDivide) {
      arithmetic.factor = to_factor(std::ldexp(ratio() / input(1).scale, -kQuotientBits));
    } else {
      const int shift = shift_for(std::max(ratio(0), ratio(1)), kMaxMantissa);
      arithmetic.factor = {mantissa_at(ratio(0), shift, kMaxMantissa), shift};
      arithmetic.second_mantissa = mantissa_at(plan.second_gain * ratio(1), shift, kMaxMantissa);
    }
  }

  void operator()(Table& table) const {
    std::vector<float> values;
    for (int value = 0; value <= input().largest(); ++value)
      values.push_back(dequantize(value, input()));
    if (plan.function) values = (*plan.function)(values);
    for (const float value : values) {
      table.entries.push_back(
          static_cast<std::uint16_t>(quantize(std::isnan(value) ? 0 : value, output())));
    }
  }

  void operator()(Softmax& softmax) const {
    const auto power = [&](int steps) {
      return mantissa_at(exponential(-double{input().scale} * steps), kExponentialBits,
                         1 << kExponentialBits);
    };
    for (int i = 0; i < Softmax::kEntries; ++i) {
      softmax.coarse.push_back(power(i * Softmax::kEntries));
      softmax.fine.push_back(power(i));
    }
    softmax.factor = to_factor(std::max(1.0 / output().scale, 0x1p-8));
  }

  void operator()(Normalization& normalization) const {
    const double step = input().scale;
    normalization.epsilon = std::llround(
        std::min<double>(std::ldexp(plan.epsilon / step / step, 2 * kMeanBits), kMaxEpsilon));
    const double to_output = std::ldexp(1.0 / output().scale, kMeanBits);
    const double to_gain = std::ldexp(to_output, -kNormalizedBits);
    const auto [lowest, highest] = std::ranges::minmax(plan.weights);
    normalization.shift = shift_for(std::max(-lowest, highest) * to_gain, kMaxGain);
    for (std::size_t i = 0; i < plan.weights.size(); ++i) {
      normalization.gain.push_back(
          mantissa_at(plan.weights[i] * to_gain, normalization.shift, kMaxGain));
      normalization.offset.push_back(mantissa_at(plan.bias[i] * to_output, 0, kMaxGain));
    }
  }

  void operator()(GridSample& sample) const {
    const std::vector<Axis>& axes = layer.inputs[0].axes;
    for (std::size_t axis = axes.size() - 2; axis > 0; --axis) {
      const double half = (axes[axis].size - (plan.aligns_corners ? 1 : 0)) / 2.0;
      sample.steps.push_back(to_factor(std::ldexp(half * input(1).scale, kPositionBits)));
    }
    sample.factor = to_factor(std::ldexp(ratio(), -kResampleBits));
  }

  void operator()(Rearrange& rearrange) const {
    for (std::size_t i = 0; i < layer.inputs.size(); ++i)
      rearrange.factors.push_back(to_factor(ratio(i)));
  }
};

}  // namespace

std::optional<RoundedWeights> final_weights(const Network& network, const Quantized& quantized,
                                            std::span<const Tensor> tensors, int index) {
  const Layer& layer = network.model.layers[index];
  if (!std::holds_alternative<Convolution>(layer.operation)) return std::nullopt;
  const bool wide = is_wide(network, index, quantized.widths);
  const auto rounded = quantized.weights.find(index);
  if (!wide && rounded != quantized.weights.end()) return rounded->second;
  const LayerPlan& plan = network.layers[index];
  const bool states_16_bits =
      quantized.keeps_stated_weights && plan.stated && plan.stated->bits > 8;
  if (wide && (states_16_bits || quantized.widths.medium_layers.contains(index))) {
    const FoldedWeights folded(layer, plan, tensors, KernelKind::kMedium);
    RoundedWeights weights = round_to_nearest(folded, plan.bias);
    if ((!states_16_bits || keep_stated_weights(folded, plan, weights)) &&
        suits_medium_kernel(layer, plan, tensors))
      return weights;
  }
  const FoldedWeights folded(layer, plan, tensors, wide ? KernelKind::kWide : KernelKind::kNarrow);
  RoundedWeights weights = round_to_nearest(folded, plan.bias);
  if (quantized.keeps_stated_weights) keep_stated_weights(folded, plan, weights);
  return weights;
}

Model lower(const Network& network, const Quantized& quantized, const Workers& workers) {
  Model model = network.model;
  model.tensors = assign_scales(network, quantized.ranges, quantized.widths);
  workers.for_each("", static_cast<int>(model.layers.size()), [&](int i, int /*worker*/) {
    std::visit(LayerLowering{network.model.layers[i], network.layers[i], model.tensors,
                             final_weights(network, quantized, model.tensors, i)},
               model.layers[i].operation);
  });
  try {
    validate(model);
  } catch (const InvalidModel& error) {
    throw Error(fmt::format("the model is beyond the device's limits: {}", error.what()),
                "Compile it with --precision float, or leave that part out with --end-nodes.");
  }
  return model;
}

}  // namespace npu
