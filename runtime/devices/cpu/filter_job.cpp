#include "runtime/devices/cpu/filter_job.h"

#include <algorithm>
#include <numeric>

namespace npu::cpu {
namespace {

/// The first pass also reads the gaps in a view, so its pixels may be only this many widths apart.
constexpr int kWidestPixel = 4;

/// A tap in the padding repeats one that is not. Nothing if a window has only padding.
std::optional<Taps> list_pool_taps(const Window& window, int input_size, std::int64_t outputs) {
  Taps taps{window.size, {}, {}};
  for (int output = 0; output < outputs; ++output) {
    const std::size_t first = taps.indices.size();
    for (int tap = 0; tap < window.size; ++tap) {
      const int index = window.source(output, tap);
      if (index >= 0 && index < input_size) taps.indices.push_back(index);
    }
    if (taps.indices.size() == first) return std::nullopt;
    taps.indices.resize(first + window.size, int{taps.indices.back()});
  }
  taps.weights.resize(taps.indices.size());
  return taps;
}

struct ReducedTaps {
  std::int64_t divisor = 0;
  bool are_equal = true;  ///< Whether all weights but the zeros are the same.
  double magnitude = 0;   ///< The largest sum of one output's absolute weights.
};

/// Divides the weights by what they have in common.
ReducedTaps reduce_taps(Taps& taps) {
  ReducedTaps reduced;
  for (const std::int32_t weight : taps.weights)
    reduced.divisor = std::gcd(reduced.divisor, weight);
  reduced.divisor = std::max<std::int64_t>(reduced.divisor, 1);
  double sum = 0;
  for (std::size_t i = 0; i < taps.weights.size(); ++i) {
    std::int32_t& weight = taps.weights[i];
    weight = static_cast<std::int32_t>(weight / reduced.divisor);
    reduced.are_equal = reduced.are_equal && (weight == 0 || weight == 1);
    sum = (i % taps.count == 0 ? 0 : sum) + std::abs(weight);
    reduced.magnitude = std::max(reduced.magnitude, sum);
  }
  return reduced;
}

/// Returns whether the reference's rounded products of weights are those of the reduced weights.
bool plan_resampling(const Resample& resample, FilterPlan& plan) {
  constexpr int kRoundedBits = 2 * kTapBits - kResampleBits;
  plan.rows = resample.rows;
  plan.columns = resample.columns;
  const ReducedTaps rows = reduce_taps(plan.rows);
  const ReducedTaps columns = reduce_taps(plan.columns);
  const std::int64_t product = rows.divisor * columns.divisor;
  const double reach = std::max(rows.magnitude, 1.0) * std::max(columns.magnitude, 1.0) *
                       plan.memory.tensors[plan.input->tensor].largest();
  plan.unit = round_shift(product, kRoundedBits);
  plan.factor = resample.factor;
  if (reach * static_cast<double>(plan.unit) <= kMaxScaled)
    plan.exact = exact_factor(reach, plan.unit * plan.factor.mantissa, plan.factor.shift);
  if (int exponent = 0; plan.exact && std::frexp(*plan.exact, &exponent) == 0.5 && exponent <= 0 &&
                        exponent > -30 && reach < 0x1p30)
    plan.shift = 1 - exponent;
  return reach < 0x1p31 &&
         (product % (1 << kRoundedBits) == 0 || (rows.are_equal && columns.are_equal));
}

}  // namespace

std::optional<FilterPlan> FilterJob::plan(const Layer& layer, const Memory& memory) {
  const auto* pool = std::get_if<MaxPool>(&layer.operation);
  const auto* resample = std::get_if<Resample>(&layer.operation);
  if (pool == nullptr && resample == nullptr) return std::nullopt;
  const View& input = layer.inputs[0];
  const Axis& columns = input.axes[2];
  if (!input.axes[3].is_contiguous() || !columns.table.empty() || columns.stride < 0 ||
      columns.stride / kWidestPixel > input.channels())
    return std::nullopt;
  FilterPlan plan{
      memory, &input, layer.output,   (columns.size - 1) * columns.stride + input.channels(),
      {},     {},     pool != nullptr};
  if (pool != nullptr) {
    const Shape& shape = memory.tensors[layer.output].shape;
    const std::optional<Taps> down = list_pool_taps(pool->rows, input.axes[1].size, shape[1]);
    const std::optional<Taps> along = list_pool_taps(pool->columns, columns.size, shape[2]);
    if (!down || !along) return std::nullopt;
    plan.rows = *down;
    plan.columns = *along;
  } else if (!plan_resampling(*resample, plan)) {
    return std::nullopt;
  }
  for (std::int32_t& index : plan.columns.indices) index *= columns.stride;
  return plan;
}

}  // namespace npu::cpu
