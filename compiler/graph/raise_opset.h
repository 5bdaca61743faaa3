#pragma once

#include "compiler/graph/graph.h"
#include "compiler/graph/proto.h"

namespace npu {

/// Converts the body that was written from `graph` to a later opset, which is 13 or kOpset. Throws
/// for a node that the later opset cannot express.
void raise_opset(const Graph& graph, int opset, onnx::GraphProto& body);

}  // namespace npu
