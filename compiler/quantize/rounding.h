#pragma once

#include <memory>

#include "compiler/data/samples.h"
#include "compiler/lower/weights.h"
#include "compiler/quantize/options.h"

namespace npu {

/// Rounds each narrow convolution of `draft` for the inputs that it meets there on the samples.
NarrowWeights round_for_samples(const Network& network, const std::shared_ptr<const Model>& draft,
                                const std::vector<Sample>& samples, Effort effort,
                                const Workers& workers);

}  // namespace npu
