#include "compiler/quantize/quantize.h"

#include "compiler/quantize/passes.h"

namespace npu {
namespace {

/// A QDQ model's own 16-bit tensors and weights stay so.
Widths stated_widths(const Graph& graph, const Network& network) {
  Widths widths;
  for (int i = 0; i < std::ssize(network.tensors); ++i) {
    const auto stated = graph.quantized.find(network.model.tensors[i].name);
    if (stated != graph.quantized.end() && stated->second.bits > 8) widths.tensors.insert(i);
    const auto weights = graph.weight_steps.find(network.model.tensors[i].name);
    if (weights != graph.weight_steps.end() && weights->second.bits > 8) widths.tensors.insert(i);
  }
  for (int i = 0; i < std::ssize(network.layers); ++i) {
    const std::optional<QdqWeightScales>& stated = network.layers[i].stated;
    if (stated && stated->bits > 8) widths.layers.insert(i);
  }
  return widths;
}

/// At 8 bits a keypoint would move in steps of several pixels, which no box shows.
void widen_keypoints(const Network& network, Widths& widths) {
  const Model& model = network.model;
  const auto* head = model.cell_head();
  if (head == nullptr || head->extras != CellHead::Extras::kKeypoints) return;
  for (const CellHead::Level& level : head->levels) {
    if (!level.extras) continue;
    widths.tensors.insert(network.scale_owner(level.extras->tensor));
    const auto layer = std::ranges::find(model.layers, level.extras->tensor, &Layer::output);
    if (layer != model.layers.end())
      widths.medium_layers.insert(static_cast<int>(layer - model.layers.begin()));
  }
}

/// The tensors beyond the first maps. Those maps answer to edges and colours, which widened samples
/// have. Later channels answer to objects that they may lack, and must keep their room for those.
std::set<int> list_deep_tensors(const Model& model) {
  constexpr std::int64_t kLargestEarlyStride = 4;
  const std::int64_t pixels =
      std::int64_t{model.preprocessing->width} * model.preprocessing->height;
  std::set<int> tensors;
  for (int i = 0; i < std::ssize(model.tensors); ++i) {
    if (model.tensors[i].rows() * kLargestEarlyStride * kLargestEarlyStride < pixels)
      tensors.insert(i);
  }
  return tensors;
}

/// With no samples of the user's, fitting and searching on synthetic pictures saves small networks,
/// which 8 bits can ruin. For a large one that would take minutes, so it is only checked.
bool is_worth_fitting(const Model& model, const Samples& samples) {
  return !samples.calibration.own.empty() ||
         (model.preprocessing && count_macs(model) <= kMostSyntheticMacs);
}

/// Equalizes, calibrates and rounds. The search for widths comes after this.
Quantized choose_numbers(const Graph& graph, Network& network, const Samples& samples,
                         const Survey& survey, const QuantizeOptions& options,
                         const Workers& workers) {
  const bool is_stated = !graph.quantized.empty();
  Widths widths = options.precision == Precision::kInt16 ? Widths::all_wide(network)
                                                         : stated_widths(graph, network);
  if (options.precision == Precision::kAuto && !is_stated) widen_keypoints(network, widths);
  widths = pin_widths(network, options.layer_bits, widths);
  const bool fits_samples = !is_stated && is_worth_fitting(network.model, samples) &&
                            widths.layers.size() < network.layers.size();
  if (fits_samples && options.equalizes) {
    std::set<int> kept =
        samples.calibration.widened.empty() ? std::set<int>() : list_deep_tensors(network.model);
    for (const auto& [tensor, range] : options.ranges) kept.insert(tensor);
    equalize(network, kept, survey);
  }

  Quantized choices{calibrate(graph, network, samples, survey, workers), widths, {}, is_stated};
  for (const auto& [tensor, range] : options.ranges) choices.ranges[tensor] = {range, range};
  make_room_for_residuals(network, widths, choices.ranges);
  if (fits_samples && options.effort != Effort::kNearest) {
    const auto draft = std::make_shared<const Model>(lower(network, choices, workers));
    choices.weights =
        round_for_samples(network, draft, samples.calibration.all(), options.effort, workers);
  }
  return choices;
}

AccuracyCheck check_accuracy(const Graph& graph, const Network& network, const Model& model,
                             const Samples& samples, const Workers& workers) {
  const auto measure = [&](const std::vector<Sample>& some, bool are_widened) {
    return some.empty() ? Accuracy()
                        : Judge(graph, network, some, workers, are_widened).measure(model, workers);
  };
  return {static_cast<int>(samples.calibration.own.size()), measure(samples.check.own, false),
          samples.is_held_out, measure(samples.check.widened, true)};
}

}  // namespace

bool may_search(const Graph& graph, const Network& network, const Samples& samples,
                const QuantizeOptions& options) {
  // A QDQ model has made its own choice.
  return options.precision == Precision::kAuto && !network.layers.empty() &&
         graph.quantized.empty() &&
         (!network.model.head || is_worth_fitting(network.model, samples) ||
          options.least_wide_weights > 0);
}

QuantizedModel quantize_network(const Graph& graph, Network& network, const Samples& samples,
                                const Survey& survey, std::vector<Reference> references,
                                const QuantizeOptions& options, const Workers& workers) {
  Quantized choices = choose_numbers(graph, network, samples, survey, options, workers);
  if (may_search(graph, network, samples, options)) {
    const Judge judge(graph, network, samples.calibration.all(), std::move(references),
                      !samples.calibration.widened.empty());
    choices.widths = search_widths(network, choices, options, samples, judge, workers);
  }
  QuantizedModel result{choices, lower(network, choices, workers)};
  if (options.precision != Precision::kFloat && !samples.check.all().empty())
    result.model.check = check_accuracy(graph, network, result.model, samples, workers);
  return result;
}

}  // namespace npu
