#pragma once

#include "compiler/head/recognize.h"
#include "compiler/head/tail.h"

namespace npu {

/// Names the sources of a head whose views are of the tail's branches. Boxes and scores never share
/// a scale, so a convolution that gives both is added to the graph again as two.
FoundHead split_branches(Graph& graph, const Tail& tail, GridHead head);

}  // namespace npu
