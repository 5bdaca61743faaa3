#pragma once

#include "compiler/head/recognize.h"

namespace npu {

/// Guesses at each YOLO family from the shapes of the last convolutions, and keeps the guess whose
/// decoder computes what the graph's own last nodes do.
std::optional<FoundHead> match_grid_head(Graph& graph, const Preprocessing& picture);

}  // namespace npu
