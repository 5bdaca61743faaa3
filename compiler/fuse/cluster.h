#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// Nodes that become one layer, or go to the host together. Only its outputs are seen outside.
struct Cluster {
  /// The kinds of clusters that are no ONNX operator, as the table of rules names them.
  static constexpr const char* kFunction = "function";
  static constexpr const char* kFusedLayerNorm = "spelled-out LayerNormalization";

  std::string kind;            ///< The core's type, or one of the above.
  const Node* core = nullptr;  ///< For a function or a spelled-out normalization, its first node.
  std::vector<const Node*> nodes;  ///< In the order in which they run.

  // What is fused with a convolution or a product with weights, in the order in which it applies.
  const Node* padding = nullptr;
  std::vector<const Node*> affine;  ///< Nodes that scale or shift each channel.
  std::string function_input;       ///< Empty where there is no function.
  std::string function_output;
  std::vector<float> channel_gains;  ///< Of a Mul after the function, as equalization leaves it.
  std::string residual;              ///< The value that is added after the gains, if any.
  bool is_rectified = false;         ///< Whether a Relu comes last.

  float epsilon = 0;  ///< Of a spelled-out normalization.

  [[nodiscard]] const std::string& output() const { return nodes.back()->outputs[0]; }
  /// The values that the cluster reads from outside, without constants.
  [[nodiscard]] std::vector<std::string> inputs(const Graph& graph) const;
  [[nodiscard]] std::vector<std::string> node_names() const;
};

/// Puts every node in a cluster. The clusters are in topological order.
std::vector<Cluster> find_clusters(const Graph& graph);

/// The axis of a convolution's or a product's output along which its weights differ.
int channel_axis(const Graph& graph, const Node& node);

/// Matches a LayerNormalization as exporters write it before opset 17, from its first ReduceMean: d
/// = x − mean(x), then d / sqrt(mean(d²) + epsilon), and any gain and offset along the same axis.
std::optional<Cluster> match_layer_norm(const Graph& graph, const GraphIndex& links,
                                        const Node& mean);

/// The axis, counted from 0, of a ReduceMean that reduces only one and has keepdims.
std::optional<int> only_reduced_axis(const Graph& graph, const Node& node);

class Decomposer;

/// Rewrites some operators as those that the device has. The new nodes keep the old one's name.
void decompose(Graph& graph);

/// A row of decompose()'s table, from which docs/operators.md is made too.
struct Decomposition {
  std::vector<std::string_view> kinds;
  std::string_view becomes;
  bool (*write)(Decomposer&);  ///< Returns false, and writes nothing, to keep the node as it is.
};
const std::vector<Decomposition>& decompositions();

/// Where and when a cluster runs.
struct Placement {
  std::string host_reason;  ///< Empty on the device.
  int segment = 0;

  [[nodiscard]] bool is_on_host() const { return !host_reason.empty(); }
};

/// Puts on the device all that it can run, except light work beside host nodes, which would only
/// lose precision on the device or add a trip to it.
std::vector<Placement> partition(const Graph& graph, const std::vector<Cluster>& clusters);

}  // namespace npu
