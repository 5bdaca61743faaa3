#pragma once

#include "compiler/graph/graph.h"

namespace npu {

/// Drops the nodes that pass their input on unchanged.
void remove_needless_nodes(Graph& graph);

/// Refuses weights that are not finite or absurdly large, as those of a damaged file are.
void check_weights(const Graph& graph);

}  // namespace npu
