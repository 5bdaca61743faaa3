#pragma once

#include "compiler/head/recognize.h"

namespace npu {

/// The nodes that the head's decoder has replaced: those that compute the outputs of `whole` from
/// the values of `fused`. Branches that were split are put together again first.
Graph find_postprocessing(const Graph& whole, const Graph& fused,
                          const std::vector<FoundHead::Source>& sources);

}  // namespace npu
