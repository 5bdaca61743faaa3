// What each tensor's 8 bits cost the model's results.
#include "compiler/quantize/passes.h"

#include <algorithm>
#include <numeric>

#include "compiler/quantize/run_result.h"
#include "compiler/verify/device_model.h"
#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

/// The cost of all runs together, in the time of an 8-bit MAC: about a minute of one core.
constexpr double kRunBudget = 1e13;
constexpr int kMostSamples = 8;

/// Rounds a 16-bit tensor to the steps of its 8-bit self, and returns the mean square of the
/// change.
double coarsen(int index, const Tensor& narrow, const Memory& memory) {
  const Tensor& wide = memory.tensors[index];
  std::vector<std::uint16_t> table(1 << 16);
  for (int value = 0; value < std::ssize(table); ++value) {
    table[value] = static_cast<std::uint16_t>(
        quantize(dequantize(quantize(dequantize(value, wide), narrow), narrow), wide));
  }
  const std::span elements(reinterpret_cast<std::uint16_t*>(memory.addresses[index]),
                           count_elements(wide.shape));
  std::int64_t squares = 0;
  for (std::uint16_t& value : elements) {
    squares += std::int64_t{table[value] - value} * (table[value] - value);
    value = table[value];
  }
  return static_cast<double>(squares) * wide.scale * wide.scale /
         static_cast<double>(elements.size());
}

/// The samples with the most boxes, since the loss is measured on boxes.
std::vector<NamedArrays> choose_inputs(const Judge& judge, int count) {
  std::vector<int> order(judge.samples().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](int i) { return judge.float_boxes(i).size(); });
  order.resize(std::min<std::size_t>(order.size(), count));
  std::vector<NamedArrays> inputs;
  inputs.reserve(order.size());
  for (const int index : order) inputs.push_back(judge.samples()[index].load());
  return inputs;
}

/// For each owner of a scale, the first tensor with that scale that a run writes.
std::vector<int> list_candidates(const Network& network, const Model& wide) {
  std::set<int> owners;
  std::vector<int> tensors;
  for (int i = 0; i < std::ssize(wide.tensors); ++i) {
    const TensorPlan& owner = network.tensors[network.scale_owner(i)];
    if (wide.tensors[i].bits != 16 || !wide.tensors[i].constant.empty()) continue;
    if (owner.kind == TensorPlan::Kind::kConstant && !owner.is_weight) continue;
    if (owners.insert(network.scale_owner(i)).second) tensors.push_back(i);
  }
  return tensors;
}

/// As many samples as `experiments` variants of the model can be run on within the budget.
std::vector<NamedArrays> affordable_inputs(const Judge& judge, const Model& wide,
                                           std::size_t experiments) {
  const double affordable =
      kRunBudget / estimate_wide_cost(wide) / static_cast<double>(experiments);
  return choose_inputs(judge, static_cast<int>(std::clamp<double>(affordable, 1, kMostSamples)));
}

}  // namespace

double estimate_wide_cost(const Model& model, const Layer& layer) {
  const auto elements = static_cast<double>(count_elements(model.tensors[layer.output].shape));
  const bool is_convolution = std::holds_alternative<Convolution>(layer.operation);
  return 4.0 * static_cast<double>(count_macs(model, layer)) +
         (is_convolution ? 300 : 50) * elements;
}

double estimate_wide_cost(const Model& model) {
  double cost = 5.0 * static_cast<double>(count_macs(model) - model.device_macs);
  for (const Layer& layer : model.layers) cost += estimate_wide_cost(model, layer);
  return cost;
}

Sensitivities measure_sensitivities(const Network& network, const Quantized& quantized,
                                    const Model& wide, const Judge& judge, const Workers& workers) {
  const std::vector<Tensor> narrow = assign_scales(network, quantized.ranges, {});
  const std::vector<int> candidates = list_candidates(network, wide);
  const std::vector<NamedArrays> inputs = affordable_inputs(judge, wide, candidates.size());

  const Workers limited = workers_for_streams(wide, workers);
  DeviceModel probe(with_outputs(wide, judge.names()), workers);
  const auto run = [&](int worker, const NamedArrays& input, const TensorObserver& observer) {
    return RunResult(probe.run(worker, input, observer), judge.names());
  };
  std::vector<RunResult> undisturbed;
  undisturbed.reserve(inputs.size());
  for (const NamedArrays& input : inputs) undisturbed.push_back(run(0, input, {}));

  std::vector<double> losses(wide.tensors.size());
  std::vector<double> changes(wide.tensors.size());
  limited.for_each(
      "measure sensitivity", static_cast<int>(candidates.size()), [&](int i, int worker) {
        const int tensor = candidates[i];
        for (std::size_t sample = 0; sample < inputs.size(); ++sample) {
          losses[tensor] += undisturbed[sample].loss_in(
              run(worker, inputs[sample], [&](int written, const Memory& memory) {
                if (written == tensor)
                  changes[tensor] +=
                      coarsen(tensor, narrow[tensor], memory) / static_cast<double>(inputs.size());
              }));
        }
      });

  Sensitivities found;
  for (const int tensor : candidates) found.tensors[network.scale_owner(tensor)] = losses[tensor];
  for (int i = 0; i < std::ssize(wide.layers); ++i) {
    const int output = wide.layers[i].output;
    if (!std::holds_alternative<Convolution>(wide.layers[i].operation)) continue;
    const auto rounded = quantized.weights.find(i);
    // A rectifier and its like pass on about half of an error.
    const double passed = network.layers[i].function ? 0.5 : 1;
    const bool is_known = rounded != quantized.weights.end() && changes[output] > 0;
    found.weights[i] =
        losses[output] * (is_known ? passed * rounded->second.error / changes[output] : 1);
  }
  return found;
}

std::vector<int> order_medium_layers(const Model& wide, const Model& medium, const Judge& judge,
                                     const Workers& workers) {
  std::vector<int> layers;
  for (int i = 0; i < std::ssize(medium.layers); ++i) {
    const auto* convolution = std::get_if<Convolution>(&medium.layers[i].operation);
    if (convolution != nullptr && std::holds_alternative<MediumKernel>(convolution->kernel))
      layers.push_back(i);
  }
  const std::vector<NamedArrays> inputs = affordable_inputs(judge, wide, layers.size() + 1);
  const auto run_all = [&](Model model) {
    DeviceModel device(with_outputs(std::move(model), judge.names()), workers);
    std::vector<RunResult> outcomes;
    outcomes.reserve(inputs.size());
    for (const NamedArrays& input : inputs)
      outcomes.emplace_back(device.run(0, input), judge.names());
    return outcomes;
  };
  const std::vector<RunResult> undisturbed = run_all(wide);
  std::vector<double> prices(wide.layers.size());
  workers_for_streams(wide, workers)
      .for_each("compare kernels", static_cast<int>(layers.size()), [&](int i, int /*worker*/) {
        const Layer& layer = medium.layers[layers[i]];
        Model changed = wide;
        changed.layers[layers[i]] = layer;
        const std::vector<RunResult> outcomes = run_all(std::move(changed));
        for (std::size_t k = 0; k < outcomes.size(); ++k)
          prices[layers[i]] +=
              undisturbed[k].loss_in(outcomes[k]) / estimate_wide_cost(wide, layer);
      });
  std::ranges::stable_sort(layers, {}, [&](int layer) { return prices[layer]; });
  return layers;
}

}  // namespace npu
