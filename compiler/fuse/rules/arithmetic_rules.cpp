#include <algorithm>
#include <cmath>

#include "compiler/fuse/rules/rules.h"

namespace npu {
namespace {

void build_function(Builder& builder, const Cluster& cluster) {
  const std::string& name = cluster.function_input;
  const Shape shape = builder.shape(name);
  const Order order = builder.order_of(name);
  const View input = builder.operand(name, order, permuted(shape, order));
  LayerPlan plan;
  plan.function.emplace(builder.graph, name, cluster.function_output);
  const View result = builder.add_layer(cluster.output(), {input}, Table{}, input.shape(), plan);
  builder.set_result(cluster.output(), result.tensor, order, shape);
}

void build_cast(Builder& builder, const Cluster& cluster) {
  const std::string& source = cluster.core->inputs[0];
  require_for_device(builder.graph.type(source) == ElementType::kUint8 ||
                         builder.graph.type(source) == ElementType::kInt8,
                     "it does not cast 8-bit integers to floats");
  builder.convert(source, cluster.output());
}

/// The memory order of the largest input that is no constant, so that it is read sequentially.
Order choose_order(Builder& builder, const Node& node, const Shape& shape) {
  const std::string largest = std::ranges::max(node.inputs, {}, [&](const std::string& name) {
    return builder.graph.constant(name) != nullptr ? 0 : count_elements(builder.shape(name));
  });
  const auto missing = static_cast<int>(shape.size() - builder.shape(largest).size());
  Order order = identity_order(missing);
  for (const int axis : builder.order_of(largest)) order.push_back(axis + missing);
  return order;
}

/// Broadcasts an input to the output's shape and order. A constant divisor becomes its reciprocal.
View spread_input(Builder& builder, const std::string& name, bool is_divisor, const Shape& shape,
                  const Order& order) {
  const Shape own = builder.shape(name);
  const auto missing = static_cast<int>(shape.size() - own.size());
  Order own_order;
  for (const int axis : order) {
    if (axis >= missing) own_order.push_back(axis - missing);
  }
  if (builder.graph.constant(name) == nullptr) {
    const View view = builder.operand(name, own_order, permuted(own, own_order));
    return permuted(broadcast(permuted(view, inverse(own_order)), shape), order);
  }
  std::vector<float> values = builder.floats(name);
  for (float& value : values) {
    if (is_divisor) value = 1 / value;
    // Beside a constant as large as an attention mask, no scale keeps the other input's digits.
    require_for_device(std::abs(value) < 1e4F, "it has a constant of 10,000 or more");
  }
  return permuted(broadcast(builder.constant(name, values, own, own_order), shape), order);
}

void build_arithmetic(Builder& builder, const Cluster& cluster) {
  using Kind = Arithmetic::Kind;
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(cluster.output());
  require_for_device(node.inputs.size() == 2 && builder.graph.opset() >= 7,
                     "it broadcasts by the rules of an opset before 7");
  const bool has_constant_divisor =
      node.is("Div") && builder.graph.constant(node.inputs[1]) != nullptr;
  Arithmetic arithmetic;
  if (node.is_any({"Max", "Min"})) arithmetic.kind = node.is("Max") ? Kind::kMax : Kind::kMin;
  if (node.is("Div")) arithmetic.kind = Kind::kDivide;
  if (node.is("Mul") || has_constant_divisor) arithmetic.kind = Kind::kMultiply;
  LayerPlan plan;
  if (node.is("Sub")) plan.second_gain = -1;
  const Order order = choose_order(builder, node, shape);
  const View first = spread_input(builder, node.inputs[0], false, shape, order);
  const View second = spread_input(builder, node.inputs[1], has_constant_divisor, shape, order);
  const int tensor =
      builder.add_layer(cluster.output(), {first, second}, arithmetic, first.shape(), plan).tensor;
  builder.plan(tensor).is_rectified = cluster.is_rectified;
  builder.set_result(cluster.output(), tensor, order, shape);
}

}  // namespace

std::vector<Rule> arithmetic_rules() {
  return {{{Cluster::kFunction},
           "the end of the convolution before it, or a table",
           "Any run of pointwise nodes with one input, besides single numbers",
           build_function},
          {{"Cast"}, "nothing", "From 8-bit integers, such as a picture's, to floats", build_cast},
          {{"Add", "Sub", "Mul", "Div", "Max", "Min"},
           "part of the convolution before it, or arithmetic",
           "Constants below 10,000",
           build_arithmetic}};
}

}  // namespace npu
