// ONNX's protobuf types. Only the graph and the parser see them.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/format/array.h"

namespace npu {

inline bool is_standard_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Returns nothing for a type that an Array cannot hold. Throws where data and shape disagree.
std::optional<Array> to_array(const onnx::TensorProto& tensor);

void write_tensor(const std::string& name, const Array& array, onnx::TensorProto& tensor);

/// The names of the graph's inputs, its initializers and its nodes' outputs.
std::vector<std::string> defined_names(const onnx::GraphProto& graph);

/// Calls `visit` for the graph, and then for every graph inside it.
void for_each_graph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);

/// Empties every graph of its nodes, and calls `rewrite` with each to write its replacement.
void rewrite_nodes(onnx::GraphProto& graph,
                   const std::function<void(onnx::NodeProto&, onnx::GraphProto&)>& rewrite);

/// Calls `visit` for every initializer and tensor attribute, in subgraphs too.
void for_each_tensor(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& visit);

/// Replaces every name of a value, in subgraphs too.
void rename_values(onnx::GraphProto& graph,
                   const std::function<std::string(const std::string&)>& rename);

}  // namespace npu
