#pragma once

#include <algorithm>
#include <utility>

#include "compiler/fuse/cluster.h"
#include "compiler/fuse/views.h"

namespace npu {

/// Appends the nodes that take one node's place.
class Decomposer {
 public:
  Decomposer(Graph& target, const Node& original) : graph(target), node(original) {}

  [[nodiscard]] Shape shape(const std::string& name) const { return *graph.shape(name); }

  /// The result has the inputs' broadcast shape, unless another is given.
  std::string add(const std::string& type, const std::vector<std::string>& inputs,
                  std::optional<Shape> result = std::nullopt) {
    if (!result) {
      result.emplace();
      for (const std::string& input : inputs) {
        const Shape sizes = shape(input);
        if (sizes.size() > result->size())
          result->insert(result->begin(), sizes.size() - result->size(), 1);
        std::transform(sizes.rbegin(), sizes.rend(), result->rbegin(), result->rbegin(),
                       [](std::int64_t a, std::int64_t b) { return a == 1 ? b : a; });
      }
    }
    const std::string output = graph.add_value(node.outputs[0] + "/" + type, *result);
    graph.nodes.push_back({node.name, type, inputs, {output}});
    return output;
  }

  std::string number(float value) {
    return graph.add_constant(node.outputs[0] + "/number", float_array({}, {value}));
  }

  std::string reshape(const std::string& input, const Shape& sizes) {
    if (const Array* constant = graph.constant(input)) {
      return graph.add_constant(input, float_array(sizes, to_floats(*constant)));
    }
    return add("Reshape", {input, graph.add_constant(input + "/shape", integer_array(sizes))},
               sizes);
  }

  std::string transpose(const std::string& input, const Order& order) {
    if (order == identity_order(order.size())) return input;
    const Shape sizes = permuted(shape(input), order);
    if (const Array* constant = graph.constant(input)) {
      return graph.add_constant(
          input + "/transposed",
          float_array(sizes, reordered(to_floats(*constant), constant->shape, order)));
    }
    std::string output = add("Transpose", {input}, sizes);
    graph.nodes.back().set_integers("perm", {order.begin(), order.end()});
    return output;
  }

  /// Adds a reduction with keepdims. Empty `axes` stand for all.
  std::string reduce(const std::string& type, const std::string& input, Shape axes) {
    Shape sizes = shape(input);
    if (axes.empty()) axes = index_range(0, std::ssize(sizes));
    for (const std::int64_t axis : axes) sizes[axis < 0 ? axis + std::ssize(sizes) : axis] = 1;
    if (graph.opset() >= (type == "ReduceSum" ? 13 : 18)) {
      return add(type, {input, graph.add_constant(input + "/axes", integer_array(axes))}, sizes);
    }
    std::string output = add(type, {input}, sizes);
    graph.nodes.back().set_integers("axes", axes);
    return output;
  }

  /// Makes the last node write the original's output, reshaped if need be.
  void finish() {
    const Shape wanted = shape(node.outputs[0]);
    if (shape(graph.nodes.back().outputs[0]) != wanted)
      reshape(std::string(graph.nodes.back().outputs[0]), wanted);
    graph.values.erase(std::exchange(graph.nodes.back().outputs[0], node.outputs[0]));
  }

  Graph& graph;
  const Node& node;
};

/// Returns false, and adds nothing, for an equation that takes a diagonal or broadcasts.
bool decompose_einsum(Decomposer& out);

}  // namespace npu
