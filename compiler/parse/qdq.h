#pragma once

#include "compiler/graph/graph.h"

namespace npu {

/// Takes each pair of QuantizeLinear and DequantizeLinear on an activation out of the graph, and
/// notes its scale in Graph::quantized.
void absorb_quantization(Graph& graph);

}  // namespace npu
