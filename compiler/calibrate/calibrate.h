// The range of every tensor, at 8 bits and at 16.
#pragma once

#include <vector>

#include "compiler/calibrate/histogram.h"
#include "compiler/data/sample_sets.h"
#include "compiler/fuse/network.h"

namespace npu {

/// A logit below minus this gives a score that no threshold asks for, and one above it all but 1.
inline constexpr double kLogitLimit = 10;

struct TensorRanges {
  Range narrow;
  Range wide;
};

/// Whether the graph leaves a range open that only data can give.
bool needs_samples(const Graph& graph, const Network& network);

/// By tensor. Those that share another's scale are left empty. Nothing is clipped where samples had
/// to be widened, since what is rare in those may be common later.
std::vector<TensorRanges> calibrate(const Graph& graph, const Network& network,
                                    const Samples& samples, const Workers& workers);

/// Whether the user's samples drive nearly all channels of the convolutions as far as the widened
/// ones do, and so need no widening. Many varied photographs do, and one camera's frames do not.
bool own_samples_suffice(const Graph& graph, const Network& network, const SampleSet& samples,
                         const Workers& workers);

}  // namespace npu
