#pragma once

#include "compiler/graph/graph.h"

namespace npu {

/// ONNX Runtime 1.20 has little arithmetic on integers of 8 and 16 bits, where later versions do.
/// This computes it in 32 bits, wherever an input, a constant or a Cast shows the type.
void widen_small_integers(Graph& graph);

}  // namespace npu
