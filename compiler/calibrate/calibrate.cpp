#include "compiler/calibrate/calibrate.h"

#include <algorithm>
#include <mutex>

#include "compiler/calibrate/channels.h"
#include "compiler/calibrate/float_model.h"

namespace npu {
namespace {

/// At 16 bits, room for inputs beyond the calibration's costs less than a bit.
constexpr double kWideHeadroom = 1.5;
/// The largest probability grows exponentially with its logit, and so needs far more.
constexpr double kSoftmaxHeadroom = 32;

/// In a map of so few positions, the largest values are not outliers but the objects themselves.
constexpr std::int64_t kCoarseRows = 2048;

/// Calibration pictures may hold no objects, but later ones will.
constexpr double kLeastTopLogit = 5;

bool is_measured(const Graph& graph, const Network& network, std::size_t tensor) {
  return network.tensors[tensor].kind == TensorPlan::Kind::kMeasured &&
         !graph.quantized.contains(network.model.tensors[tensor].name);
}

std::map<std::string, Histogram> measure(const Graph& graph, const Network& network,
                                         const Samples& samples, const Workers& workers) {
  std::map<std::string, Histogram> histograms;
  std::map<std::string, std::mutex> locks;
  std::map<std::string, const Tensor*> tensors;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < network.tensors.size(); ++i) {
    if (!is_measured(graph, network, i)) continue;
    const std::string& name = names.emplace_back(network.model.tensors[i].name);
    histograms.try_emplace(name);
    locks.try_emplace(name);
    tensors[name] = &network.model.tensors[i];
  }
  run_float_model(graph, names, samples.calibration.all(), "calibrate", workers,
                  [&](int /*sample*/, NamedArrays& values) {
                    for (auto& [name, array] : values) {
                      apply_gains(*tensors.at(name), array);
                      const std::lock_guard lock(locks.at(name));
                      histograms.at(name).add(array.as<float>());
                    }
                  });
  return histograms;
}

/// Tensors whose largest values are the point: coarse maps, what leaves the device, and what a
/// softmax reads.
std::set<int> find_unclipped(const Network& network) {
  const Model& model = network.model;
  std::set<int> tensors;
  const auto add = [&](int tensor) { tensors.insert(network.scale_owner(tensor)); };
  std::ranges::for_each(leaving_tensors(model), add);
  for (int i = 0; i < std::ssize(model.tensors); ++i) {
    if (model.tensors[i].rows() <= kCoarseRows) tensors.insert(i);
  }
  for (const Layer& layer : model.layers) {
    if (std::holds_alternative<Softmax>(layer.operation)) add(layer.inputs[0].tensor);
  }
  return tensors;
}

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

TensorRanges choose_ranges(const Histogram& histogram, bool may_clip) {
  const Range seen = histogram.extremes();
  return {may_clip ? histogram.least_error_range(255) : seen,
          {kWideHeadroom * seen.low, kWideHeadroom * seen.high}};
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

bool needs_samples(const Graph& graph, const Network& network) {
  for (std::size_t i = 0; i < network.tensors.size(); ++i) {
    if (is_measured(graph, network, i)) return true;
  }
  return false;
}

std::vector<TensorRanges> calibrate(const Graph& graph, const Network& network,
                                    const Samples& samples, const Workers& workers) {
  const std::map<std::string, Histogram> histograms = measure(graph, network, samples, workers);
  const std::set<int> unclipped = find_unclipped(network);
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
                      : choose_ranges(histograms.at(name), !unclipped.contains(i) &&
                                                               samples.calibration.widened.empty());
    if (!is_given && model.preprocessing && holds_first_input(model, i)) {
      const auto pixels = find_pixel_range(*model.preprocessing, histograms.at(name).extremes(),
                                           samples.are_pixels);
      if (pixels) ranges = {*pixels, *pixels};
    }
    fit_to_use(plan, is_given, ranges.narrow);
    fit_to_use(plan, is_given, ranges.wide);
  });
  for (const Layer& layer : model.layers) {
    if (!std::holds_alternative<Softmax>(layer.operation) ||
        !is_measured(graph, network, layer.output))
      continue;
    Range& range = all[layer.output].wide;
    range.high = std::min(1.0, kSoftmaxHeadroom * range.high);
  }
  return all;
}

}  // namespace npu
