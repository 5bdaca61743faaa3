// From a graph back to ONNX.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/graph/proto.h"

namespace npu {

/// The serialized model that computes `ends` from the graph's inputs and from `starts`. Its inputs
/// are only those that it reads, at their working types.
std::string extract_onnx(const Graph& graph, const std::vector<std::string>& ends,
                         const std::set<std::string>& starts = {});

/// The whole graph as a file, with its metadata and its shapes. `least_opset` is 0, 13 or kOpset.
std::string export_onnx(const Graph& graph, int least_opset = 0);

/// Converts the body that was written from `graph` to a later opset, which is 13 or kOpset. Throws
/// for a node that the later opset cannot express.
void raise_opset(const Graph& graph, int opset, onnx::GraphProto& body);

}  // namespace npu
