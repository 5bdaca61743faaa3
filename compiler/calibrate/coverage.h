#pragma once

#include "compiler/data/sample_sets.h"
#include "compiler/fuse/network.h"

namespace npu {

/// Whether the user's samples drive nearly all channels of the convolutions as far as the widened
/// ones do, and so need no widening. Many varied photographs do, and one camera's frames do not.
bool own_samples_suffice(const Graph& graph, const Network& network, const SampleSet& samples,
                         const Workers& workers);

}  // namespace npu
