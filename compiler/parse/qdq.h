#pragma once

#include "compiler/graph/graph.h"

namespace npu {

/// Fills Graph::weight_steps in, before folding turns the weights into floats.
void note_stated_weights(Graph& graph);

/// Takes each pair of QuantizeLinear and DequantizeLinear on an activation out of the graph, and
/// notes its scale in Graph::quantized.
void absorb_quantization(Graph& graph);

}  // namespace npu
