// Heads that are read from the model's own outputs.
#pragma once

#include <optional>

#include "compiler/graph/graph.h"

namespace npu {

std::optional<BoxList> match_box_list(const Graph& graph);

/// Whether the float model's outputs fit the list: corners in order and in pixels, scores from 0 to
/// 1, and whole classes. Outputs that hold no box count as fitting.
bool confirms_box_list(const Graph& graph, const BoxList& list, const NamedArrays& outputs);

std::optional<Classifier> match_classifier(const Graph& graph);

}  // namespace npu
