#pragma once

#include "compiler/head/recognize.h"

namespace npu {

/// The part of `whole` that gives its outputs from the values that `fused` has, which is what the
/// head's decoder has taken over. Branches that were split are put together again first.
Graph find_ending(const Graph& whole, const Graph& fused,
                  const std::vector<FoundHead::Source>& sources);

}  // namespace npu
