#include "compiler/quantize/passes.h"

#include <algorithm>

namespace npu {
namespace {

/// What the medium kernel takes beyond the narrow one, in the time of an 8-bit MAC.
double estimate_medium_cost(const Model& model, const Layer& layer) {
  return static_cast<double>(count_macs(model, layer) +
                             20 * count_elements(model.tensors[layer.output].shape));
}

/// A tensor to widen, or none; and the layers that then become wide.
struct Raise {
  std::optional<int> tensor;
  std::set<int> layers;
};

std::vector<Raise> list_raises(const Network& network, const Sensitivities& sensitivities) {
  std::map<int, std::set<int>> users;
  for (int i = 0; i < std::ssize(network.model.layers); ++i) {
    const Layer& layer = network.model.layers[i];
    for (const int tensor : tensors_read(layer)) users[network.scale_owner(tensor)].insert(i);
    users[network.scale_owner(layer.output)].insert(i);
  }
  std::vector<Raise> raises;
  raises.reserve(sensitivities.tensors.size() + sensitivities.weights.size());
  for (const auto& [tensor, loss] : sensitivities.tensors)
    raises.push_back({tensor, users[tensor]});
  for (const auto& [layer, loss] : sensitivities.weights) raises.push_back({std::nullopt, {layer}});
  return raises;
}

}  // namespace

std::vector<Widths> order_raises(const Network& network, const Sensitivities& sensitivities,
                                 const std::set<int>& medium_layers) {
  std::vector<Raise> raises = list_raises(network, sensitivities);
  std::vector<Widths> choices(1);
  Widths widths;
  const auto worth = [&](const Raise& raise) {
    double gain = raise.tensor ? sensitivities.tensors.at(*raise.tensor) : 0;
    double cost = 1;
    for (const int layer : raise.layers) {
      if (widths.layers.contains(layer)) continue;
      if (sensitivities.weights.contains(layer)) gain += sensitivities.weights.at(layer);
      const Layer& raised = network.model.layers[layer];
      cost += medium_layers.contains(layer) ? estimate_medium_cost(network.model, raised)
                                            : estimate_wide_cost(network.model, raised);
    }
    return gain / cost;
  };
  while (!raises.empty()) {
    const auto best = std::ranges::max_element(raises, {}, worth);
    const std::size_t wide_before = widths.layers.size();
    if (best->tensor) widths.tensors.insert(*best->tensor);
    for (const int layer : best->layers) {
      widths.layers.insert(layer);
      for (const int tensor : tensors_read(network.model.layers[layer])) {
        if (network.tensors[tensor].is_weight) widths.tensors.insert(tensor);
      }
    }
    raises.erase(best);
    // What costs no further layer belongs to the choice before it.
    if (widths.layers.size() > wide_before || choices.size() == 1) choices.emplace_back();
    choices.back() = widths;
  }
  choices.push_back(Widths::all_wide(network));
  return choices;
}

}  // namespace npu
