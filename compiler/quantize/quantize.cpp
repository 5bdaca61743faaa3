#include "compiler/quantize/quantize.h"

#include "compiler/quantize/equalize.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/width_search.h"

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
    const std::optional<StatedSteps>& stated = network.layers[i].stated;
    if (stated && stated->bits > 8) widths.layers.insert(i);
  }
  return widths;
}

/// At 8 bits a keypoint would move in steps of several pixels, which no box shows.
void widen_keypoints(const Network& network, Widths& widths) {
  const Model& model = network.model;
  const auto* head = model.head ? std::get_if<GridHead>(&*model.head) : nullptr;
  if (head == nullptr || head->keypoint_length == 0) return;
  for (const GridHead::Level& level : head->levels) {
    if (!level.extras) continue;
    widths.tensors.insert(network.scale_owner(level.extras->tensor));
    const auto layer = std::ranges::find(model.layers, level.extras->tensor, &Layer::output);
    if (layer != model.layers.end())
      widths.thrifty.insert(static_cast<int>(layer - model.layers.begin()));
  }
}

/// All but the search for widths.
Quantized choose_numbers(const Graph& graph, Network& network, const Samples& samples,
                         const QuantizeOptions& options, const Workers& workers) {
  const bool is_stated = !graph.quantized.empty();
  Widths widths = options.precision == Precision::kInt16 ? Widths::all_wide(network)
                                                         : stated_widths(graph, network);
  if (options.precision == Precision::kAuto && !is_stated) widen_keypoints(network, widths);
  widths = pin_widths(network, options.layer_bits, widths);
  const bool fits_samples =
      !is_stated && !samples.are_synthetic && widths.layers.size() < network.layers.size();
  if (fits_samples && options.equalizes) {
    std::set<int> forced;
    for (const auto& [tensor, range] : options.ranges) forced.insert(tensor);
    equalize(graph, network, forced, samples.for_calibration(), workers);
  }

  Quantized choices{calibrate(graph, network, samples, workers), widths, {}, is_stated};
  for (const auto& [tensor, range] : options.ranges) choices.ranges[tensor] = {range, range};
  make_room_for_residuals(network, widths, choices.ranges);
  if (fits_samples && options.effort != Effort::kNearest) {
    const auto draft = std::make_shared<const Model>(lower(network, choices, workers));
    choices.weights =
        round_for_samples(network, draft, samples.for_calibration(), options.effort, workers);
  }
  return choices;
}

}  // namespace

QuantizedModel quantize_network(const Graph& graph, Network& network, const Samples& samples,
                                const QuantizeOptions& options, const Workers& workers) {
  Quantized choices = choose_numbers(graph, network, samples, options, workers);

  // Made-up pictures hold nothing for a head to find, and a QDQ model has made its own choice.
  const bool searches =
      options.precision == Precision::kAuto && !network.layers.empty() && graph.quantized.empty() &&
      (!(samples.are_synthetic && network.model.head) || options.least_wide_weights > 0);
  const bool checks = !samples.are_synthetic && options.precision != Precision::kFloat;
  std::vector<Sample> judged;
  std::vector<int> unseen;
  for (int i = 0; (searches || checks) && i < std::ssize(samples.all); ++i) {
    if (samples.is_for_checking(i)) unseen.push_back(static_cast<int>(judged.size()));
    if (samples.is_for_checking(i) || (searches && network.model.head))
      judged.push_back(samples.all[i]);
  }
  std::optional<Judge> judge;
  if (!judged.empty()) judge.emplace(graph, network, judged, workers);
  if (judge && searches)
    choices.widths = search_widths(network, choices, options, samples, *judge, workers);

  QuantizedModel result{choices, lower(network, choices, workers), std::nullopt};
  if (judge && checks) result.accuracy = judge->measure(result.model, unseen, workers);
  return result;
}

}  // namespace npu
