#pragma once

#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// Nodes that become one layer, or go to the host together. Only its outputs are seen outside.
struct Cluster {
  /// Some nodes that have a name of their own in the table of rules.
  static constexpr const char* kFunction = "function";
  static constexpr const char* kSpelledLayerNorm = "spelled-out LayerNormalization";

  std::string kind;            ///< The core's type, or one of the above.
  const Node* core = nullptr;  ///< For a function or a spelled-out normalization, its first node.
  std::vector<const Node*> nodes;  ///< All of them, in order.

  // Around a convolution or a product with weights, in the order in which they apply.
  const Node* padding = nullptr;
  std::vector<const Node*> affine;  ///< They scale and shift each channel.
  std::string function_input;       ///< Empty where there is no function.
  std::string function_output;
  std::vector<float> channel_gains;  ///< Of a Mul after the function, as equalization leaves it.
  std::string residual;              ///< The value that is added then, if any.
  bool is_rectified = false;         ///< Whether a Relu comes last.

  float epsilon = 0;  ///< Of a spelled-out normalization.

  [[nodiscard]] const std::string& output() const { return nodes.back()->outputs[0]; }
  /// What it reads from outside, constants apart.
  [[nodiscard]] std::vector<std::string> inputs(const Graph& graph) const;
  [[nodiscard]] std::vector<std::string> node_names() const;
};

/// Every node is in one. They are in an order in which they can run.
std::vector<Cluster> find_clusters(const Graph& graph);

/// The axis of a convolution's or a product's output along which its weights differ.
int channel_axis(const Graph& graph, const Node& node);

}  // namespace npu
