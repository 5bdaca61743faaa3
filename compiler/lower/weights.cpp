#include "compiler/lower/weights.h"

#include <algorithm>
#include <cmath>

#include "runtime/arithmetic/fixed_point.h"

namespace npu {
namespace {

constexpr int kNarrowLimit = 127;
/// The step of a channel that is all zeros, where any would do.
constexpr double kFinestStep = 1e-30;

/// Widens the steps to those that a QDQ model can state: for each of the node's channels, a float
/// times the first input's scale.
std::vector<double> as_stated(const FoldedWeights& weights, std::vector<double> steps) {
  std::vector<double> largest(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    double& own = largest[weights.node_channels[i]];
    own = std::max(own, steps[i] / weights.input_scales[0]);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto step =
        static_cast<float>(std::clamp(largest[weights.node_channels[i]], 1e-37, 1e37));
    steps[i] = double{std::nextafter(step, HUGE_VALF)} * weights.input_scales[0];
  }
  return steps;
}

std::vector<double> choose_wide_steps(const FoldedWeights& weights,
                                      const std::vector<float>& bias) {
  std::vector<double> steps;
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    double largest = 0;
    double sum = 0;
    for (const float value : weights.channel(channel)) {
      largest = std::max<double>(largest, std::abs(value));
      sum += std::abs(value);
    }
    // The sum stays below what a factor saturates at.
    const double largest_sum = 65535 * sum + std::abs(bias[channel]);
    steps.push_back(
        std::max({largest / kMaxWideWeight, 1.01 * largest_sum / kMaxScaled, kFinestStep}));
  }
  return as_stated(weights, steps);
}

std::vector<double> choose_medium_steps(const FoldedWeights& weights,
                                        const std::vector<float>& bias) {
  // The sum's and the bias's shares of the accumulator. The rest is for rounding.
  constexpr double kSumLimit = 1.3 * (1 << 30);
  constexpr double kBiasLimit = 1 << 29;
  // Two digits of seven bits, which ARM's dot products multiply twice as fast as larger weights.
  constexpr double kWeightLimit = 16383;
  std::vector<double> steps;
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    const std::span<const float> values = weights.channel(channel);
    double largest = 0;
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double magnitude = std::abs(values[i]);
      largest = std::max(largest, magnitude);
      sum += magnitude * weights.input_maxima[i % weights.input_maxima.size()];
    }
    steps.push_back(std::max({largest / kWeightLimit, sum / kSumLimit,
                              std::abs(bias[channel]) / kBiasLimit, kFinestStep}));
  }
  return as_stated(weights, steps);
}

}  // namespace

int largest_weight(KernelKind kind) {
  return kind == KernelKind::kNarrow   ? kNarrowLimit
         : kind == KernelKind::kMedium ? kMaxMediumWeight
                                       : kMaxWideWeight;
}

std::vector<float> list_input_scales(const Layer& layer, std::span<const Tensor> tensors,
                                     KernelKind kind) {
  std::vector<float> scales;
  for (const View& input : layer.inputs) {
    const Tensor& tensor = tensors[input.tensor];
    float scale = tensor.scale;
    if (kind == KernelKind::kWide) scale /= static_cast<float>(widening(tensor.bits));
    if (kind == KernelKind::kMedium && tensor.bits > 8) scale *= 1 << kDroppedBits;
    scales.insert(scales.end(), input.channels() / std::get<Convolution>(layer.operation).groups,
                  scale);
  }
  return scales;
}

FoldedWeights::FoldedWeights(const Layer& layer, const LayerPlan& plan,
                             std::span<const Tensor> tensors, KernelKind kernel_kind)
    : kind(kernel_kind),
      depth(std::ssize(plan.weights) / std::ssize(plan.bias)),
      values(plan.weights),
      ends_pair(depth),
      input_scales(list_input_scales(layer, tensors, kind)),
      node_channels(plan.node_channels) {
  for (int i = 0; node_channels.size() < plan.bias.size(); ++i) node_channels.push_back(i);
  const int groups = std::get<Convolution>(layer.operation).groups;
  const std::vector<float>& scales = input_scales;
  std::vector<bool> is_second;
  for (const View& input : layer.inputs) {
    for (int i = 0; i < input.channels() / groups; ++i) is_second.push_back(i % 2 == 1);
    input_maxima.resize(is_second.size(), max_input_magnitude(tensors[input.tensor].bits));
  }
  for (std::int64_t i = 0; i < depth; ++i) ends_pair[i] = is_second[i % scales.size()];
  for (std::size_t first = 0; first < values.size(); first += scales.size()) {
    for (std::size_t i = 0; i < scales.size(); ++i) values[first + i] *= scales[i];
  }
}

std::int64_t RoundedWeights::whole_bias(std::size_t channel) const {
  constexpr int kDigits = 20;
  const double wanted = bias[channel] / steps[channel];
  const int dropped = std::abs(wanted) < 1 ? 0 : std::max(std::ilogb(wanted) + 1 - kDigits, 0);
  return std::llround(std::ldexp(std::round(std::ldexp(wanted, -dropped)), dropped));
}

std::vector<double> choose_narrow_steps(const FoldedWeights& weights,
                                        const std::vector<float>& bias) {
  // Half of the accumulator is for the bias. Rounding may make a sum of small weights larger.
  constexpr double kHalfAccumulator = 1 << 30;
  constexpr double kSumLimit = kHalfAccumulator / 255 / 2.5;
  std::vector<double> steps;
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    const std::span<const float> values = weights.channel(channel);
    double largest = 0;
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double pair = weights.ends_pair[i] ? values[i] + values[i - 1] : 0;
      largest = std::max({largest, std::abs(double{values[i]}), std::abs(pair)});
      sum += std::abs(values[i]);
    }
    steps.push_back(std::max({largest / kNarrowLimit, sum / kSumLimit,
                              2 * std::abs(bias[channel]) / kHalfAccumulator, kFinestStep}));
  }
  return as_stated(weights, steps);
}

int round_narrow(double value, int partner) {
  return static_cast<int>(std::lround(std::clamp<double>(
      value, -kNarrowLimit - std::min(partner, 0), kNarrowLimit - std::max(partner, 0))));
}

RoundedWeights round_to_nearest(const FoldedWeights& weights, const std::vector<float>& bias) {
  const auto choose_steps = weights.kind == KernelKind::kNarrow   ? choose_narrow_steps
                            : weights.kind == KernelKind::kMedium ? choose_medium_steps
                                                                  : choose_wide_steps;
  RoundedWeights rounded{
      {}, choose_steps(weights, bias), {bias.begin(), bias.end()}, 0, weights.kind};
  rounded.values.reserve(weights.values.size());
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    const std::span<const float> values = weights.channel(channel);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i] / rounded.steps[channel];
      rounded.values.push_back(static_cast<std::int16_t>(
          rounded.has_16_bits()
              ? std::lround(value)
              : round_narrow(value, weights.ends_pair[i] ? rounded.values.back() : 0)));
    }
  }
  return rounded;
}

}  // namespace npu
