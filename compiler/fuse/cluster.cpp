#include "compiler/fuse/cluster.h"

#include <algorithm>
#include <cmath>

#include "compiler/fuse/function.h"
#include "runtime/arithmetic/fixed_point.h"

namespace npu {
namespace {

class Clusterer {
 public:
  explicit Clusterer(const Graph& graph) : graph_(graph), links_(graph) {}

  std::vector<Cluster> find_all() {
    std::vector<Cluster> clusters;
    for (const Node& node : graph_.nodes) {
      if (taken_.contains(&node) || pads_convolution(node)) continue;
      Cluster& cluster = clusters.emplace_back(grow(node));
      taken_.insert(cluster.nodes.begin(), cluster.nodes.end());
    }
    // Only a cluster's last node is read from outside, so the cluster can run in that node's place.
    std::ranges::sort(clusters, {}, [](const Cluster& cluster) { return cluster.nodes.back(); });
    return clusters;
  }

 private:
  Cluster grow(const Node& node) {
    if (std::optional<Cluster> normalization = match_layer_norm(graph_, links_, node)) {
      return *normalization;
    }
    Cluster cluster{
        node.domain.empty() ? node.type : node.domain + "." + node.type, &node, {&node}};
    if (has_weights(node)) {
      add_around_weights(cluster);
    } else if (is_pointwise(node) && !add_function_from(cluster) &&
               node.is_any({"Add", "Sub", "Mul"})) {
      add_relu(cluster);
    }
    return cluster;
  }

  [[nodiscard]] bool has_weights(const Node& node) const {
    const Shape* output = graph_.shape(node.outputs[0]);
    if (output == nullptr || output->size() < 2) return false;
    if (node.is("BatchNormalization")) return node.outputs.size() == 1;
    if (!node.is_any({"Conv", "ConvTranspose", "MatMul"})) return false;
    const Array* weights = graph_.constant(node.inputs[1]);
    return weights != nullptr && (!node.is("MatMul") || weights->shape.size() == 2);
  }

  /// The node that alone reads the cluster's result, and keeps its shape.
  [[nodiscard]] const Node* next(const Cluster& cluster) const {
    const Node* node = links_.only_consumer(cluster.output());
    if (node == nullptr || taken_.contains(node) || !graph_.is_static_float(node->outputs[0])) {
      return nullptr;
    }
    return *graph_.shape(node->outputs[0]) == *graph_.shape(cluster.output()) ? node : nullptr;
  }

  [[nodiscard]] bool pads_convolution(const Node& node) const {
    const Node* convolution = node.is("Pad") ? links_.only_consumer(node.outputs[0]) : nullptr;
    if (convolution == nullptr || !convolution->is("Conv") || !has_weights(*convolution) ||
        convolution->text("auto_pad", "NOTSET").starts_with("SAME") || node.has_input(3) ||
        node.text("mode", "constant") != "constant" || node.real("value", 0) != 0) {
      return false;
    }
    const Array* value = node.has_input(2) ? graph_.constant(node.inputs[2]) : nullptr;
    if (node.has_input(2) && (value == nullptr || value->size() != 1 || value->get(0) != 0))
      return false;
    const Shape pads = graph_.integers(node, "pads", 1).value_or(Shape{});
    const std::size_t rank = pads.size() / 2;
    return rank > 2 && std::ranges::min(pads) == 0 &&
           pads[0] + pads[1] + pads[rank] + pads[rank + 1] == 0;
  }

  [[nodiscard]] bool is_affine(const Node& node, const Cluster& cluster) const {
    const auto rank = std::ssize(*graph_.shape(cluster.output()));
    const int axis = channel_axis(graph_, *cluster.core);
    const auto is_constant = [&](const std::string& name) {
      return graph_.constant(name) != nullptr;
    };
    if (node.is("BatchNormalization")) {
      return axis == 1 && node.outputs.size() == 1 && node.integer("training_mode", 0) == 0 &&
             node.integer("spatial", 1) == 1 &&
             std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant);
    }
    if (!node.is_any({"Add", "Sub", "Mul", "Div"})) return false;
    const bool is_first = node.inputs[0] == cluster.output();
    const Array* other = graph_.constant(node.inputs[is_first ? 1 : 0]);
    if (other == nullptr || (!is_first && node.is("Div"))) return false;
    const std::int64_t own_axis = axis - (rank - std::ssize(other->shape));
    return other->size() == (own_axis < 0 ? 1 : other->shape[own_axis]);
  }

  void add_around_weights(Cluster& cluster) {
    const Node* before = links_.producer(cluster.core->inputs[0]);
    if (before != nullptr && pads_convolution(*before)) {
      cluster.padding = before;
      cluster.nodes.insert(cluster.nodes.begin(), before);
    }
    for (const Node* node = next(cluster); node != nullptr && is_affine(*node, cluster);
         node = next(cluster)) {
      cluster.affine.push_back(node);
      cluster.nodes.push_back(node);
    }
    const std::string input = cluster.output();
    const std::vector<const Node*> function = grow_function(input, nullptr);
    if (!function.empty()) {
      cluster.nodes.insert(cluster.nodes.end(), function.begin(), function.end());
      cluster.function_input = input;
      cluster.function_output = cluster.output();
      if (add_channel_gains(cluster)) return;
    }
    const Node* sum = next(cluster);
    if (sum == nullptr || !sum->is("Add") || cluster.core->is("ConvTranspose")) return;
    const std::string& other = sum->inputs[sum->inputs[0] == cluster.output() ? 1 : 0];
    if (other == cluster.output() || graph_.constant(other) != nullptr ||
        *graph_.shape(other) != *graph_.shape(cluster.output()) ||
        !is_computed_before(other, cluster)) {
      return;
    }
    cluster.residual = other;
    cluster.nodes.push_back(sum);
    add_relu(cluster);
  }

  /// Takes in a Mul by per-channel gains, if a kernel can hold them exactly.
  bool add_channel_gains(Cluster& cluster) const {
    const Node* node = next(cluster);
    if (node == nullptr || !node->is("Mul") || cluster.core->is("ConvTranspose") ||
        !is_affine(*node, cluster))
      return false;
    const Array* gains = graph_.constant(node->inputs[1]);
    const auto fits = [](float gain) {
      const float held = gain * kUnitGain;
      return held >= kUnitGain && held <= kMaxChannelGain && held == std::round(held);
    };
    if (gains == nullptr || !std::ranges::all_of(gains->as<float>(), fits)) return false;
    cluster.channel_gains = to_floats(*gains);
    cluster.nodes.push_back(node);
    return true;
  }

  /// Of two convolutions that are added, the later takes the Add, so that neither is delayed.
  [[nodiscard]] bool is_computed_before(const std::string& value, const Cluster& cluster) const {
    const Node* producer = links_.producer(value);
    return producer == nullptr || producer < cluster.core || taken_.contains(producer);
  }

  void add_relu(Cluster& cluster) const {
    if (!graph_.is_static_float(cluster.output())) return;
    const Node* node = next(cluster);
    if (node == nullptr) return;
    const auto stated = graph_.quantized.find(node->outputs[0]);
    const bool is_range = node->is("Clip") && stated != graph_.quantized.end() &&
                          stated->second.zero_point == 0 && node->has_input(1) &&
                          graph_.constant(node->inputs[1]) != nullptr &&
                          graph_.constant(node->inputs[1])->get(0) == 0;
    if (node->is("Relu") || is_range) {
      cluster.is_rectified = true;
      cluster.nodes.push_back(node);
    }
  }

  /// Makes the cluster a function, if its core has one input besides scalar constants.
  bool add_function_from(Cluster& cluster) {
    const std::vector<std::string> inputs = cluster.inputs(graph_);
    if (inputs.size() != 1 || !graph_.is_static_float(inputs[0])) return false;
    const std::vector<const Node*> function = grow_function(inputs[0], cluster.core);
    if (function.empty()) return false;
    cluster.kind = Cluster::kFunction;
    cluster.nodes = function;
    cluster.function_input = inputs[0];
    cluster.function_output = cluster.output();
    return true;
  }

  /// The longest run of pointwise nodes on `input` of which only the last result is read outside.
  /// It starts at `first`. Where that is null, the run is to be fused into the layer that gives
  /// `input`, so its nodes must be fusable and be the only readers of `input`.
  std::vector<const Node*> grow_function(const std::string& input, const Node* first) {
    std::set<std::string> known = {input};
    std::set<const Node*> waiting(links_.consumers(input).begin(), links_.consumers(input).end());
    std::vector<const Node*> grown;
    std::vector<const Node*> longest;
    const auto is_inside = [&](const std::string& name) {
      return !links_.is_output(name) &&
             std::ranges::all_of(links_.consumers(name),
                                 [&](auto* node) { return std::ranges::count(grown, node) > 0; });
    };
    const auto is_known = [&](const std::string& name) {
      const Array* constant = graph_.constant(name);
      return name.empty() || known.contains(name) || (constant != nullptr && constant->size() == 1);
    };
    while (!waiting.empty()) {
      const Node* node = waiting.extract(waiting.begin()).value();
      const std::string& output = node->outputs[0];
      if (!is_pointwise(*node) || taken_.contains(node) ||
          !std::ranges::all_of(node->inputs, is_known) || graph_.shape(output) == nullptr ||
          *graph_.shape(output) != *graph_.shape(input) ||
          (first == nullptr ? !is_fusable(graph_, *node) : grown.empty() && node != first)) {
        continue;
      }
      grown.push_back(node);
      if (graph_.is_static_float(output) &&
          std::ranges::all_of(known, [&](const std::string& name) {
            return is_inside(name) || (first != nullptr && name == input);
          })) {
        longest = grown;
      }
      known.insert(output);
      waiting.insert(links_.consumers(output).begin(), links_.consumers(output).end());
    }
    return longest;
  }

  const Graph& graph_;
  GraphIndex links_;
  std::set<const Node*> taken_;
};

}  // namespace

std::vector<std::string> Cluster::inputs(const Graph& graph) const {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Node* node : nodes) {
    for (const std::string& name : node->reads()) {
      if (graph.constant(name) == nullptr && seen.insert(name).second) names.push_back(name);
    }
    seen.insert(node->outputs.begin(), node->outputs.end());
  }
  return names;
}

std::vector<std::string> Cluster::node_names() const {
  std::vector<std::string> names = {core->name};
  for (const Node* node : nodes) {
    if (std::ranges::count(names, node->name) == 0) names.push_back(node->name);
  }
  return names;
}

std::vector<Cluster> find_clusters(const Graph& graph) {
  return Clusterer(graph).find_all();
}

int channel_axis(const Graph& graph, const Node& node) {
  return node.is("MatMul") ? static_cast<int>(graph.shape(node.outputs[0])->size()) - 1 : 1;
}

}  // namespace npu
