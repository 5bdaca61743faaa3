#pragma once

#include "compiler/parse/import.h"

namespace npu {

inline constexpr const char* kInputShapeAdvice =
    "If you gave --input-shape, try sizes that the network divides evenly, such as "
    "multiples of 32. Otherwise export the model again.";

/// Constant folding. Gives every value its type and, where the data cannot change it, its shape. An
/// If whose condition is constant is replaced by its branch.
void fold(Graph& graph, const Blockers& blockers, int threads);

/// Has ONNX Runtime check the graph and infer, without a run, each array's type and its sizes (−1
/// where unknown). Throws one error that lists all that cannot be compiled.
std::map<std::string, Port> infer_types(const Graph& graph, const Blockers& known);

}  // namespace npu
