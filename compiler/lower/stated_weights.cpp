#include <algorithm>
#include <cmath>

#include "compiler/lower/weights.h"
#include "runtime/arithmetic/fixed_point.h"

namespace npu {
namespace {

bool lies_on_grid(std::span<const float> values, double step, int limit) {
  return std::ranges::all_of(values, [&](float value) {
    const double whole = std::round(value / step);
    return std::abs(value / step - whole) < 1e-3 + 1e-6 * std::abs(whole) && whole <= limit &&
           whole >= (limit == 127 ? -128 : -limit);
  });
}

/// The finest step, if any, at which all values are whole and fit 8 bits.
std::optional<double> find_grid(std::span<const float> values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const double largest = std::max(-lowest, highest);
  for (int count = -lowest > highest ? 128 : 127; count > 0 && largest > 0; --count) {
    if (lies_on_grid(values, largest / count, 127)) return largest / count;
  }
  return std::nullopt;
}

}  // namespace

bool keep_stated_weights(const FoldedWeights& weights, const LayerPlan& plan,
                         RoundedWeights& rounded) {
  const bool is_stated = plan.stated && (plan.stated->bits > 8) == rounded.has_16_bits();
  std::size_t kept = 0;
  for (std::size_t channel = 0; channel < rounded.steps.size(); ++channel) {
    const std::span<const float> values = weights.channel(channel);
    std::optional<double> step;
    if (is_stated)
      step = double{plan.stated->steps[weights.node_channels[channel]]} * weights.input_scales[0];
    if (!step || !lies_on_grid(values, *step, largest_weight(rounded.kind))) {
      step = rounded.has_16_bits() ? std::nullopt : find_grid(values);
    }
    // The step may break the limit on sums of pairs, but not the accumulator's limit.
    if (!step || !(*step >= rounded.steps[channel] / (rounded.has_16_bits() ? 1.02 : 2.05)))
      continue;
    ++kept;
    rounded.steps[channel] = *step;
    std::ranges::transform(values, &rounded.values[channel * weights.depth], [&](float value) {
      return static_cast<std::int16_t>(std::lround(value / *step));
    });
  }
  return kept == rounded.steps.size();
}

}  // namespace npu
