#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// Why a node or a value cannot be compiled, by the name of the node or the value.
using Blockers = std::map<std::string, std::string>;

/// A graph as the file has it, before anything has been computed.
struct ImportedModel {
  Graph graph;
  /// Each input's sizes as the file spells them, numbers or symbols. Absent where it has no rank.
  std::map<std::string, std::vector<std::string>> declared_sizes;
  /// A blocker counts only if its node or value is still there once the graph has been cut.
  Blockers blockers;
};

/// The last two are as in ParseOptions.
ImportedModel import_onnx(const std::filesystem::path& path, const std::string* content = nullptr,
                          bool has_folder = true);

/// Adds the nodes and initializers of a graph's body, with the nodes at `position`.
void import_body(const onnx::GraphProto& body, Graph& graph, std::size_t position);

}  // namespace npu
