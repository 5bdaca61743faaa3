#include "compiler/quantize/stated_weights.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The finest step, if any, at which all values are whole and fit 8 bits.
std::optional<double> find_grid(std::span<const float> values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const double largest = std::max(-lowest, highest);
  for (int count = -lowest > highest ? 128 : 127; count > 0 && largest > 0; --count) {
    const double step = largest / count;
    const auto is_whole = [&](float value) {
      return std::abs(value / step - std::round(value / step)) < 1e-3 && value / step < 127.5;
    };
    if (std::ranges::all_of(values, is_whole)) return step;
  }
  return std::nullopt;
}

}  // namespace

void keep_stated_weights(const Network& network, Quantized& quantized) {
  const std::vector<Tensor> tensors = assign_scales(network, quantized.ranges, {});
  for (int i = 0; i < std::ssize(network.layers); ++i) {
    const Layer& layer = network.model.layers[i];
    if (!std::holds_alternative<Convolution>(layer.operation)) continue;
    const std::vector<float>& bias = network.layers[i].bias;
    const FoldedWeights weights(layer, network.layers[i], tensors, false);
    RoundedWeights rounded = round_to_nearest(weights, bias, false);
    for (std::size_t channel = 0; channel < bias.size(); ++channel) {
      const std::optional<double> step = find_grid(weights.channel(channel));
      // Only the limit on pairs may give way, and not that of the accumulator.
      if (!step || *step < rounded.steps[channel] / 2.05) continue;
      rounded.steps[channel] = *step;
      std::ranges::transform(
          weights.channel(channel), &rounded.values[channel * weights.depth],
          [&](float value) { return static_cast<std::int16_t>(std::lround(value / *step)); });
    }
    quantized.weights[i] = std::move(rounded);
  }
}

}  // namespace npu
