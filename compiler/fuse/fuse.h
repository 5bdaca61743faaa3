// From ONNX nodes to layers, views and host graphs.
#pragma once

#include <optional>

#include "compiler/fuse/network.h"
#include "compiler/head/recognize.h"

namespace npu {

/// Changes the graph to what the network computes: some operators are decomposed, and its outputs
/// are the values that must be kept, the head's sources among them.
Network fuse(Graph& graph, const std::optional<Preprocessing>& picture,
             const std::optional<FoundHead>& head, bool all_on_host);

}  // namespace npu
