#pragma once

#include "compiler/parse/import.h"

namespace npu {

/// Has ONNX Runtime check the graph, and gives every array what it can tell without a run: a type,
/// and sizes that may be −1. Throws one error that lists all that cannot be compiled.
std::map<std::string, Port> infer_types(const Graph& graph, const Blockers& known);

}  // namespace npu
