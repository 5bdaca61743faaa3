#include "compiler/calibrate/calibrate.h"

#include <algorithm>

namespace npu {
namespace {

/// At 16 bits, room for inputs beyond the calibration's costs less than a bit.
constexpr double kWideHeadroom = 1.5;
/// The largest probability grows exponentially with its logit, and so needs far more.
constexpr double kSoftmaxHeadroom = 32;

/// Calibration pictures may hold no objects, but later ones will.
constexpr double kLeastTopLogit = 5;

bool holds_first_input(const Model& model, int tensor) {
  return std::ranges::any_of(model.segments[0].uploads, [&](const Upload& upload) {
    return upload.view.tensor == tensor && upload.name == model.inputs[0].name;
  });
}

/// Pixels keep their own steps, also where they came as numbers.
std::optional<Range> find_pixel_range(const Preprocessing& steps, const Range& seen,
                                      bool are_pixels) {
  Range range;
  for (int channel = 0; channel < steps.channels(); ++channel) {
    for (const double value : {steps.normalize(0, channel), steps.normalize(255, channel)}) {
      range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  const bool fits = seen.low >= range.low && seen.high <= range.high &&
                    seen.high - seen.low > 0.75 * (range.high - range.low);
  return are_pixels || fits ? std::optional(range) : std::nullopt;
}

Range find_extremes(const TensorSurvey& seen, const std::vector<float>& gains) {
  const std::vector<ChannelStatistics> channels = seen.merge(0, seen.samples.size());
  Range range;
  for (std::size_t i = 0; i < channels.size(); ++i) {
    const float gain = gains.empty() ? 1 : gains[i];
    range = {std::min<double>(range.low, channels[i].low * gain),
             std::max<double>(range.high, channels[i].high * gain)};
  }
  return range;
}

TensorRanges choose_ranges(const TensorSurvey& seen, const std::vector<float>& gains,
                           bool may_clip) {
  const Range extremes = find_extremes(seen, gains);
  return {may_clip ? seen.histogram.least_error_range(255, extremes, gains) : extremes,
          {kWideHeadroom * extremes.low, kWideHeadroom * extremes.high}};
}

/// Another tool's range is taken as it is, at either width.
TensorRanges given_ranges(const Quantization& given) {
  const Range range = {-double{given.scale} * given.zero_point,
                       double{given.scale} * ((1 << given.bits) - 1 - given.zero_point)};
  return {range, range};
}

void fit_to_use(const TensorPlan& plan, bool is_given, Range& range) {
  if (plan.is_rectified) range.low = 0;
  if (!plan.holds_scores) return;
  if (!is_given) range = {-kLogitLimit, std::clamp(range.high, kLeastTopLogit, kLogitLimit)};
  if (range.low < -1.1 * kLogitLimit) range.low = -kLogitLimit;
}

}  // namespace

std::vector<TensorRanges> calibrate(const Graph& graph, const Network& network,
                                    const Samples& samples, const Survey& survey,
                                    const Workers& workers) {
  const Model& model = network.model;
  std::vector<TensorRanges> all(network.tensors.size());
  workers.for_each("", static_cast<int>(all.size()), [&](int i, int /*worker*/) {
    const TensorPlan& plan = network.tensors[i];
    const std::string& name = model.tensors[i].name;
    TensorRanges& ranges = all[i];
    if (plan.kind == TensorPlan::Kind::kConstant) {
      const auto [low, high] = std::ranges::minmax(plan.values);
      ranges.narrow = ranges.wide = {std::min(low, 0.0F), std::max(high, 0.0F)};
      const auto stated = graph.weight_steps.find(name);
      if (plan.is_weight && stated != graph.weight_steps.end() && stated->second.whole)
        ranges = given_ranges(*stated->second.whole);
    }
    if (plan.kind != TensorPlan::Kind::kMeasured) return;
    const bool is_given = graph.quantized.contains(name);
    ranges = is_given ? given_ranges(graph.quantized.at(name))
                      : choose_ranges(survey.tensors.at(i), model.tensors[i].gains,
                                      samples.calibration.widened.empty());
    if (!is_given && model.preprocessing && holds_first_input(model, i)) {
      const auto pixels = find_pixel_range(
          *model.preprocessing, find_extremes(survey.tensors.at(i), {}), samples.are_pixels);
      if (pixels) ranges = {*pixels, *pixels};
    }
    fit_to_use(plan, is_given, ranges.narrow);
    fit_to_use(plan, is_given, ranges.wide);
  });
  for (const Layer& layer : model.layers) {
    if (!std::holds_alternative<Softmax>(layer.operation) || !survey.tensors.contains(layer.output))
      continue;
    Range& range = all[layer.output].wide;
    range.high = std::min(1.0, kSoftmaxHeadroom * range.high);
  }
  return all;
}

}  // namespace npu
