// The range of every tensor, at 8 bits and at 16.
#pragma once

#include <vector>

#include "compiler/calibrate/survey.h"

namespace npu {

/// A logit below minus this gives a score that no threshold asks for, and one above it all but 1.
inline constexpr double kLogitLimit = 10;

struct TensorRanges {
  Range narrow;
  Range wide;
};

/// By tensor. Those that share another's scale are left empty. Nothing is clipped where samples had
/// to be widened, since what is rare in those may be common later.
std::vector<TensorRanges> calibrate(const Graph& graph, const Network& network,
                                    const Samples& samples, const Survey& survey,
                                    const Workers& workers);

}  // namespace npu
