#include <algorithm>

#include "compiler/fuse/rules/affine.h"
#include "compiler/fuse/rules/rules.h"

namespace npu {
namespace {

/// Adds a layer that works on rows, each of which is the axes from `first` up to `end`.
void add_row_layer(Builder& builder, const Cluster& cluster, int first, int end,
                   const Operation& operation, const LayerPlan& plan) {
  const std::string& name = cluster.core->inputs[0];
  const Shape shape = builder.shape(name);
  Order order = identity_order(shape.size());
  std::rotate(order.begin() + first, order.begin() + end, order.end());
  const std::int64_t length = count_between(shape, first, end);
  const View input = builder.operand(name, order, {count_elements(shape) / length, length});
  const View result = builder.add_layer(cluster.output(), {input}, operation, input.shape(), plan);
  builder.set_result(cluster.output(), result.tensor, order, shape);
}

void build_softmax(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const std::size_t rank = builder.shape(node.inputs[0]).size();
  // Before opset 13, Softmax flattens all axes from the named one on.
  const bool is_flattened = builder.graph.opset() < 13;
  const int axis = positive_axis(node.integer("axis", is_flattened ? 1 : -1), rank);
  add_row_layer(builder, cluster, axis, is_flattened ? static_cast<int>(rank) : axis + 1, Softmax{},
                {});
}

LayerPlan plan_normalization(const Affine& affine, double epsilon) {
  require_for_device(epsilon >= 0, "its epsilon is negative");
  LayerPlan plan{{affine.gain.begin(), affine.gain.end()},
                 {affine.offset.begin(), affine.offset.end()}};
  plan.epsilon = epsilon;
  return plan;
}

void build_normalization(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(node.inputs[0]);
  const auto rank = static_cast<int>(shape.size());
  const bool by_instance = node.is("InstanceNormalization");
  const int axis = positive_axis(by_instance ? 2 : node.integer("axis", -1), rank);
  Affine affine(by_instance ? shape[1] : count_between(shape, axis, rank));
  affine.multiply(builder, node, 1);
  affine.add(builder, node, 2);
  add_row_layer(builder, cluster, axis, rank, Normalization{by_instance},
                plan_normalization(affine, node.real("epsilon", 1e-5F)));
}

void build_fused_layer_norm(Builder& builder, const Cluster& cluster) {
  const int axis = only_reduced_axis(builder.graph, *cluster.core).value_or(0);
  Affine affine(builder.shape(cluster.output())[axis]);
  for (const Node* node : cluster.affine) affine.append(builder, *node);
  add_row_layer(builder, cluster, axis, axis + 1, Normalization{},
                plan_normalization(affine, cluster.epsilon));
}

}  // namespace

std::vector<Rule> normalization_rules() {
  return {{{"Softmax"}, "softmax", "", build_softmax},
          {{"InstanceNormalization", "LayerNormalization"},
           "normalization",
           "Constant gains",
           build_normalization},
          {{Cluster::kFusedLayerNorm}, "normalization", "Along one axis", build_fused_layer_norm}};
}

}  // namespace npu
