#pragma once

#include <optional>

#include "compiler/fuse/cluster.h"

namespace npu {

/// A LayerNormalization as exporters write it before opset 17, from its first ReduceMean on:
/// d = x − mean(x), then d / sqrt(mean(d²) + epsilon), and any gain and offset along the same axis.
std::optional<Cluster> match_spelled_layer_norm(const Graph& graph, const Links& links,
                                                const Node& mean);

/// The one axis that a ReduceMean takes and keeps, from 0.
std::optional<int> only_reduced_axis(const Graph& graph, const Node& node);

}  // namespace npu
