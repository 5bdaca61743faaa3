// A quantized network as standard ONNX, from which the same integers can be compiled again.
#pragma once

#include "compiler/fuse/cluster.h"
#include "compiler/lower/lower.h"
#include "compiler/lower/weights.h"

namespace npu {

/// `graph` is the network's own. `postprocessing` has the model's outputs and metadata, and the
/// nodes that lead there from `graph`'s values.
std::string export_qdq_model(const Graph& graph, const Graph& postprocessing,
                             const Network& network, const Quantized& quantized);

/// Appends the nodes that take the place of the cluster's core, and of all that is folded into it.
void write_weighted_node(const Cluster& cluster, const LayerPlan& plan,
                         const RoundedWeights& weights, const std::vector<float>& input_scales,
                         Graph& graph);

/// Appends the node that gives a constant from the tensor's integers, in place of its floats.
void write_quantized_constant(const Tensor& tensor, Graph& graph);

/// The constants that state the tensor's scale and zero point.
std::vector<std::string> add_quantization_constants(const Tensor& tensor, Graph& graph);

}  // namespace npu
