// A layer's integers, as the constants and nodes of a QDQ model.
#pragma once

#include "compiler/fuse/cluster.h"
#include "compiler/lower/weights.h"

namespace npu {

/// Appends the nodes that take the place of the cluster's core, and of all that is folded into it.
void write_weighted_node(const Cluster& cluster, const LayerPlan& plan,
                         const RoundedWeights& weights, const std::vector<float>& input_scales,
                         Graph& graph);

/// Appends the node that gives a constant from the tensor's integers, in place of its floats.
void write_quantized_constant(const Tensor& tensor, Graph& graph);

/// The constants that state the tensor's scale and zero point.
std::vector<std::string> add_quantization_constants(const Tensor& tensor, Graph& graph);

}  // namespace npu
