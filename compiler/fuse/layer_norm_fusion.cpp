#include "compiler/fuse/cluster.h"

namespace npu {
namespace {

std::optional<double> single_number(const Graph& graph, const std::string& name) {
  const Array* array = graph.constant(name);
  return array != nullptr && array->size() == 1 ? std::optional(array->get(0)) : std::nullopt;
}

bool squares(const Graph& graph, const Node& node) {
  return (node.is("Pow") && single_number(graph, node.inputs[1]) == 2.0) ||
         (node.is("Mul") && node.inputs[0] == node.inputs[1]);
}

/// Whether the node's other input is a constant with one value for each index of the axis.
bool varies_along(const Graph& graph, const Node& node, const std::string& value, int axis) {
  const Shape& shape = *graph.shape(value);
  const Array* other = graph.constant(node.inputs[node.inputs[0] == value ? 1 : 0]);
  if (other == nullptr || other->shape.size() > shape.size()) return false;
  const std::int64_t own_axis = axis - (std::ssize(shape) - std::ssize(other->shape));
  return own_axis >= 0 && other->shape[own_axis] == shape[axis] && other->size() == shape[axis];
}

}  // namespace

std::optional<int> only_reduced_axis(const Graph& graph, const Node& node) {
  if (!node.is("ReduceMean") || node.integer("keepdims", 1) == 0 ||
      !graph.is_static_float(node.inputs[0])) {
    return std::nullopt;
  }
  const Shape axes = graph.integers(node, "axes", 1).value_or(Shape{});
  if (axes.size() != 1) return std::nullopt;
  return static_cast<int>(axes[0] < 0 ? axes[0] + std::ssize(*graph.shape(node.inputs[0]))
                                      : axes[0]);
}

std::optional<Cluster> match_layer_norm(const Graph& graph, const GraphIndex& links,
                                        const Node& mean) {
  const std::optional<int> axis = only_reduced_axis(graph, mean);
  if (!axis) return std::nullopt;
  Cluster cluster{Cluster::kFusedLayerNorm, &mean, {&mean}};
  const auto take = [&](const char* type) {
    const Node* node = links.only_consumer(cluster.output());
    if (node == nullptr || !node->is(type)) return false;
    cluster.nodes.push_back(node);
    return true;
  };
  if (!take("Sub") || cluster.nodes.back()->inputs[0] != mean.inputs[0]) return std::nullopt;
  const std::string centred = cluster.output();
  const std::vector<const Node*>& readers = links.consumers(centred);
  if (readers.size() != 2 || links.is_output(centred) || !squares(graph, *readers[0])) {
    return std::nullopt;
  }
  cluster.nodes.push_back(readers[0]);
  if (!take("ReduceMean") || only_reduced_axis(graph, *cluster.nodes.back()) != axis ||
      !take("Add")) {
    return std::nullopt;
  }
  const std::optional<double> epsilon = single_number(graph, cluster.nodes.back()->inputs[1]);
  if (!epsilon || !take("Sqrt") || !take("Div") || cluster.nodes.back()->inputs[0] != centred ||
      *graph.shape(cluster.output()) != *graph.shape(centred)) {
    return std::nullopt;
  }
  cluster.epsilon = static_cast<float>(*epsilon);
  for (const char* type : {"Mul", "Add"}) {
    const Node* node = links.only_consumer(cluster.output());
    if (node == nullptr || !node->is(type) || !varies_along(graph, *node, cluster.output(), *axis))
      continue;
    cluster.affine.push_back(node);
    cluster.nodes.push_back(node);
  }
  return cluster;
}

}  // namespace npu
