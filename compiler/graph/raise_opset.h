#pragma once

#include "compiler/graph/graph.h"
#include "compiler/graph/proto.h"

namespace npu {

/// Respells the body that has been written from `graph` for a later opset, which is 13 or kOpset.
/// Throws for a node that the later one cannot say.
void raise_opset(const Graph& graph, int opset, onnx::GraphProto& body);

}  // namespace npu
