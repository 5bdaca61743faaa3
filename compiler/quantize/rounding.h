#pragma once

#include <map>
#include <memory>

#include "compiler/data/samples.h"
#include "compiler/quantize/options.h"
#include "compiler/quantize/weights.h"

namespace npu {

/// The 8-bit weights of convolutions, by layer. One that is missing is rounded to the nearest.
using NarrowWeights = std::map<int, RoundedWeights>;

/// Rounds each narrow convolution of `draft` for the inputs that it meets there on the samples.
NarrowWeights round_for_samples(const Network& network, const std::shared_ptr<const Model>& draft,
                                const std::vector<Sample>& samples, Effort effort,
                                const Workers& workers);

}  // namespace npu
