// What each tensor's 8 bits cost the model's results.
#include "compiler/quantize/passes.h"

#include <algorithm>
#include <numeric>

#include "compiler/quantize/run_result.h"
#include "compiler/verify/device_model.h"
#include "runtime/arithmetic/real.h"
#include "runtime/devices/cpu/tiles.h"
#include "runtime/support/rounding.h"

namespace npu {
namespace {

/// The cost of all runs together, in the time of an 8-bit MAC.
constexpr double kRunBudget = 5e12;
/// Noise is steadier than boxes are, so a model without any gets this share of that.
constexpr double kNoiseShare = 0.3;
constexpr int kMostSamples = 8;
/// However large a model is, it is run no more often than this for each sample.
constexpr int kMostExperiments = 128;
/// An error is made this many times as large. Any error also has the later layers round another
/// way, and the loss from that would hide small ones.
constexpr int kErrorGain = 3;

/// By value of a 16-bit tensor: that value with the magnified error of its 8-bit self.
std::vector<std::uint16_t> tabulate_errors(const Tensor& wide, const Tensor& narrow) {
  std::vector<std::uint16_t> table(1 << 16);
  for (int value = 0; value < std::ssize(table); ++value) {
    const int rounded =
        quantize(dequantize(quantize(dequantize(value, wide), narrow), narrow), wide);
    table[value] = static_cast<std::uint16_t>(
        std::clamp(value + kErrorGain * (rounded - value), 0, wide.largest()));
  }
  return table;
}

/// Returns the mean square of the change.
double coarsen(int index, const std::vector<std::uint16_t>& table, const Memory& memory) {
  const Tensor& wide = memory.tensors[index];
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

using Group = std::span<const int>;

/// Each item's loss, from no more than kMostExperiments calls of `measure`. If the items are more,
/// half of the calls go to groups of neighbours, and the rest to the items of the worst groups. The
/// other groups' items share their loss.
std::map<int, double> attribute_losses(Group items, std::string_view stage, const Workers& workers,
                                       const std::function<double(Group, int worker)>& measure) {
  std::map<int, double> losses;
  const auto measure_all = [&](const std::vector<Group>& groups) {
    std::vector<double> measured(groups.size());
    workers.for_each(stage, static_cast<int>(groups.size()),
                     [&](int i, int worker) { measured[i] = measure(groups[i], worker); });
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (const int item : groups[i])
        losses[item] = measured[i] / static_cast<double>(groups[i].size());
    }
  };
  const std::size_t count = items.size() <= kMostExperiments ? items.size() : kMostExperiments / 2;
  std::vector<Group> groups;
  groups.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    groups.emplace_back(&items[items.size() * i / count],
                        items.data() + items.size() * (i + 1) / count);
  measure_all(groups);
  if (count == items.size()) return losses;
  std::ranges::stable_sort(groups, std::greater{}, [&](Group group) { return losses[group[0]]; });
  std::vector<Group> singles;
  for (const Group group : groups) {
    if (singles.size() + group.size() > count) break;
    for (const int& item : group) singles.emplace_back(&item, 1);
  }
  measure_all(singles);
  return losses;
}

/// The samples with the most boxes, since the loss is measured on boxes.
std::vector<Sample> choose_inputs(const Judge& judge, int count) {
  std::vector<int> order(judge.samples().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](int i) { return judge.float_boxes(i).size(); });
  order.resize(std::min<std::size_t>(order.size(), count));
  std::vector<Sample> inputs;
  for (const int index : order) {
    Sample& sample = inputs.emplace_back(judge.samples()[index]);
    if (!sample.pixels) sample.load = [arrays = sample.load()] { return arrays; };
  }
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
std::vector<Sample> affordable_inputs(const Judge& judge, const Model& wide,
                                      std::size_t experiments) {
  const double affordable =
      kRunBudget * (wide.gives_detections() ? 1 : kNoiseShare) / estimate_wide_cost(wide) /
      static_cast<double>(std::min<std::size_t>(experiments, kMostExperiments));
  return choose_inputs(judge, static_cast<int>(std::clamp<double>(affordable, 1, kMostSamples)));
}

}  // namespace

double estimate_wide_cost(const Model& model, const Layer& layer) {
  const Shape& shape = model.tensors[layer.output].shape;
  const auto elements = static_cast<double>(count_elements(shape));
  const double products = 4.0 * static_cast<double>(count_macs(model, layer));
  if (!std::holds_alternative<Convolution>(layer.operation)) return products + 50 * elements;
  // Kernels compute whole blocks of channels.
  return (products + 300 * elements) *
         static_cast<double>(round_up<std::int64_t>(shape.back(), cpu::kBlockChannels)) /
         static_cast<double>(shape.back());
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
  const std::vector<Sample> inputs = affordable_inputs(judge, wide, candidates.size());

  const Workers limited = workers_for_streams(wide, workers);
  DeviceModel probe(with_outputs(wide, judge.names()), workers);
  const auto run = [&](int worker, const Sample& input, const TensorObserver& observer) {
    return RunResult(probe.run(worker, input, observer), judge.names());
  };
  std::vector<RunResult> undisturbed;
  undisturbed.reserve(inputs.size());
  for (const Sample& input : inputs) undisturbed.push_back(run(0, input, {}));

  std::vector<double> changes(wide.tensors.size());
  std::map<int, double> losses =
      attribute_losses(candidates, "measure sensitivity", limited, [&](Group group, int worker) {
        std::map<int, std::vector<std::uint16_t>> tables;
        for (const int tensor : group) {
          tables[tensor] = tabulate_errors(wide.tensors[tensor], narrow[tensor]);
          changes[tensor] = 0;
        }
        double loss = 0;
        for (std::size_t sample = 0; sample < inputs.size(); ++sample) {
          loss += undisturbed[sample].loss_in(
              run(worker, inputs[sample], [&](int tensor, const Memory& memory) {
                if (!tables.contains(tensor)) return;
                changes[tensor] += coarsen(tensor, tables.at(tensor), memory) / kErrorGain /
                                   kErrorGain / static_cast<double>(inputs.size());
              }));
        }
        return loss;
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
  const std::vector<Sample> inputs = affordable_inputs(judge, wide, layers.size() + 1);
  const auto run_all = [&](Model model) {
    DeviceModel device(with_outputs(std::move(model), judge.names()), workers);
    std::vector<RunResult> outcomes;
    outcomes.reserve(inputs.size());
    for (const Sample& input : inputs) outcomes.emplace_back(device.run(0, input), judge.names());
    return outcomes;
  };
  const std::vector<RunResult> undisturbed = run_all(wide);
  const std::map<int, double> losses =
      attribute_losses(layers, "compare kernels", workers_for_streams(wide, workers),
                       [&](Group group, int /*worker*/) {
                         Model changed = wide;
                         for (const int layer : group) changed.layers[layer] = medium.layers[layer];
                         const std::vector<RunResult> outcomes = run_all(std::move(changed));
                         double loss = 0;
                         for (std::size_t k = 0; k < outcomes.size(); ++k)
                           loss += undisturbed[k].loss_in(outcomes[k]);
                         return loss;
                       });
  std::ranges::stable_sort(layers, {}, [&](int layer) {
    return losses.at(layer) / estimate_wide_cost(wide, medium.layers[layer]);
  });
  return layers;
}

}  // namespace npu
