#pragma once

#include "compiler/graph/graph.h"

namespace npu {

/// Drops the nodes that pass their input on unchanged.
void remove_needless_nodes(Graph& graph);

/// Refuses weights that no training gives, and that a damaged file has.
void check_weights(const Graph& graph);

}  // namespace npu
