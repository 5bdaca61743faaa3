// Exports whose batch or whose size was fixed, at other ones.
#pragma once

#include <optional>

#include "compiler/graph/graph.h"
#include "compiler/support/workers.h"

namespace npu {

/// The graph for one picture in place of a batch. Empty unless its only input is a batch of
/// pictures, and the new graph gives what the old one gives for the first of them.
std::optional<Graph> take_one_of_batch(const Graph& graph, const Workers& workers);

/// The graph for an input of another shape. Empty unless the model is a detector of cells that is
/// recognised alike at both sizes, or only the batch changes, to 1. Throws for a size that the
/// detector's grids do not divide.
std::optional<Graph> resize_export(const Graph& graph, const Shape& wanted, const Workers& workers);

}  // namespace npu
