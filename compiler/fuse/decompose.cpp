#include "compiler/fuse/cluster.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/fuse/decomposer.h"

namespace npu {
namespace {

std::string times(Decomposer& out, const std::string& name, float factor) {
  if (factor == 1) return name;
  const Array* constant = out.graph.constant(name);
  if (constant == nullptr) return out.add("Mul", {name, out.number(factor)});
  std::vector<float> values = to_floats(*constant);
  for (float& value : values) value *= factor;
  return out.graph.add_constant(name + "/scaled", float_array(constant->shape, values));
}

bool decompose_gemm(Decomposer& out) {
  const Node& node = out.node;
  const auto matrix = [&](int input, const char* flag) {
    return node.integer(flag, 0) != 0 ? out.transpose(node.inputs[input], {1, 0})
                                      : node.inputs[input];
  };
  const std::string left = matrix(0, "transA");
  const std::string product =
      times(out, out.add("MatMul", {left, matrix(1, "transB")}, out.shape(node.outputs[0])),
            node.real("alpha", 1));
  if (node.has_input(2))
    out.add("Add", {product, times(out, node.inputs[2], node.real("beta", 1))});
  return true;
}

bool decompose_variadic(Decomposer& out) {
  const Node& node = out.node;
  const bool is_extreme = node.is_any({"Max", "Min"});
  if (is_extreme && node.inputs.size() == 2) return false;
  std::string result = node.inputs.size() == 1 ? out.add("Identity", node.inputs) : node.inputs[0];
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    result = out.add(is_extreme ? node.type : "Add", {result, node.inputs[i]});
  }
  if (node.is("Mean")) times(out, result, 1.0F / static_cast<float>(node.inputs.size()));
  return true;
}

/// Subtracts the maximum first, so that the exponentials lie between 0 and 1.
std::pair<std::string, std::string> decompose_log_sum_exp(Decomposer& out, const Shape& axes) {
  const std::string largest = out.reduce("ReduceMax", out.node.inputs[0], axes);
  const std::string below = out.add("Sub", {out.node.inputs[0], largest});
  const std::string logarithm =
      out.add("Log", {out.reduce("ReduceSum", out.add("Exp", {below}), axes)});
  return {out.node.is("LogSoftmax") ? below : largest, logarithm};
}

bool decompose_reduction(Decomposer& out) {
  const Node& node = out.node;
  const std::optional<Shape> axes = out.graph.integers(node, "axes", 1);
  const std::string& x = node.inputs[0];
  if (!axes || out.shape(x).empty() ||
      (axes->empty() && node.integer("noop_with_empty_axes", 0) != 0)) {
    return false;
  }
  if (node.is("ReduceLogSumExp")) {
    const auto [largest, logarithm] = decompose_log_sum_exp(out, *axes);
    out.add("Add", {largest, logarithm});
    return true;
  }
  std::string terms = x;
  if (node.is("ReduceL1")) terms = out.add("Abs", {x});
  if (node.is_any({"ReduceL2", "ReduceSumSquare"})) terms = out.add("Mul", {x, x});
  const std::string sum = out.reduce("ReduceSum", terms, *axes);
  if (node.is_any({"ReduceL2", "ReduceLogSum"}))
    out.add(node.is("ReduceL2") ? "Sqrt" : "Log", {sum});
  return true;
}

bool decompose_log_softmax(Decomposer& out) {
  const std::int64_t rank = std::ssize(out.shape(out.node.inputs[0]));
  const bool is_flattened = out.graph.opset() < 13;
  std::int64_t axis = out.node.integer("axis", is_flattened ? 1 : -1);
  if (axis < 0) axis += rank;
  const auto [below, logarithm] =
      decompose_log_sum_exp(out, index_range(axis, is_flattened ? rank - axis : 1));
  out.add("Sub", {below, logarithm});
  return true;
}

bool decompose_prelu(Decomposer& out) {
  const Node& node = out.node;
  const Array* slope = out.graph.constant(node.inputs[1]);
  if (slope != nullptr && slope->size() == 1) return false;
  const std::string negative =
      out.add("Neg", {out.add("Relu", {out.add("Neg", {node.inputs[0]})})});
  const std::string sloped = out.add("Mul", {negative, node.inputs[1]});
  out.add("Add", {out.add("Relu", {node.inputs[0]}), sloped});
  return true;
}

bool decompose_group_normalization(Decomposer& out) {
  const Node& node = out.node;
  const Shape shape = out.shape(node.inputs[0]);
  const std::int64_t groups = node.integer("num_groups", 1);
  // Before opset 21, gains and offsets were by group.
  const std::int64_t count = count_elements(out.shape(node.inputs[1]));
  const auto filled = [&](float value) {
    return out.graph.add_constant(node.outputs[0] + "/filled",
                                  float_array({groups}, std::vector(groups, value)));
  };
  const std::int64_t each = count_elements(shape) / shape[0];
  const std::string grouped = out.reshape(node.inputs[0], {shape[0], groups, each / groups});
  const std::string normalized =
      out.add("InstanceNormalization", {grouped, filled(1), filled(0)}, out.shape(grouped));
  out.graph.nodes.back().set_real("epsilon", node.real("epsilon", 1e-5F));
  const std::string by_gain = out.reshape(normalized, {shape[0], count, each / count});
  const std::string scaled = out.add("Mul", {by_gain, out.reshape(node.inputs[1], {count, 1})});
  out.add("Add", {scaled, out.reshape(node.inputs[2], {count, 1})});
  return true;
}

/// Gives a LayerNormalization's optional outputs, Mean and InvStdDev, nodes of their own.
bool decompose_layer_statistics(Decomposer& out) {
  const Node& node = out.node;
  if (node.outputs.size() == 1) return false;
  const std::string& x = node.inputs[0];
  const std::int64_t rank = std::ssize(out.shape(x));
  const std::int64_t axis = (node.integer("axis", -1) + rank) % rank;
  const Shape axes = index_range(axis, rank - axis);
  const std::string mean = out.reduce("ReduceMean", x, axes);
  const std::string centred = out.add("Sub", {x, mean});
  const std::string variance = out.reduce("ReduceMean", out.add("Mul", {centred, centred}), axes);
  const std::string deviation =
      out.add("Sqrt", {out.add("Add", {variance, out.number(node.real("epsilon", 1e-5F))})});
  const std::array statistics = {mean, out.add("Reciprocal", {deviation})};
  for (std::size_t i = 1; i < std::min<std::size_t>(node.outputs.size(), 3); ++i) {
    if (!node.outputs[i].empty())
      out.graph.nodes.push_back({node.name, "Identity", {statistics[i - 1]}, {node.outputs[i]}});
  }
  const std::string result = out.graph.add_value(node.outputs[0], out.shape(x));
  out.graph.nodes.emplace_back(node).outputs = {result};
  return true;
}

bool decompose_node(Graph& graph, const Node& node) {
  const auto is_plain = [&](const std::string& name) {
    return name.empty() || (graph.shape(name) != nullptr && count_elements(*graph.shape(name)) > 0);
  };
  if (!node.domain.empty() || graph.opset() < 7 || !graph.is_static_float(node.outputs[0]) ||
      !std::ranges::all_of(node.inputs, is_plain)) {
    return false;
  }
  for (const Decomposition& each : decompositions()) {
    Decomposer out(graph, node);
    if (std::ranges::count(each.kinds, node.type) == 0 || !each.write(out)) continue;
    out.finish();
    return true;
  }
  return false;
}

}  // namespace

void decompose(Graph& graph) {
  for (const Node& node : std::exchange(graph.nodes, {})) {
    if (!decompose_node(graph, node)) graph.nodes.push_back(node);
  }
  graph.prune();
}

const std::vector<Decomposition>& decompositions() {
  static const auto& table = *new std::vector<Decomposition>{
      {{"Gemm"}, "MatMul, Mul and Add", decompose_gemm},
      {{"Einsum"},
       "Transpose, MatMul and ReduceSum, unless it takes a diagonal or broadcasts",
       decompose_einsum},
      {{"Max", "Mean", "Min", "Sum"}, "one node for each pair of inputs", decompose_variadic},
      {{"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"},
       "functions and reductions",
       decompose_reduction},
      {{"LogSoftmax"}, "functions, reductions and Sub", decompose_log_softmax},
      {{"LayerNormalization"},
       "reductions and functions for its mean and deviation, where it gives them",
       decompose_layer_statistics},
      {{"PRelu"}, "functions, Mul and Add", decompose_prelu},
      {{"GroupNormalization"},
       "InstanceNormalization, Mul and Add",
       decompose_group_normalization}};
  return table;
}

}  // namespace npu
