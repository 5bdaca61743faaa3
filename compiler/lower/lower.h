// From a network's real numbers to the integers of its layers.
#pragma once

#include "compiler/quantize/rounding.h"
#include "compiler/quantize/scales.h"

namespace npu {

/// Every choice that makes a network integer.
struct Quantized {
  std::vector<TensorRanges> ranges;
  Widths widths;
  NarrowWeights weights;
};

/// The result has been validated.
Model lower(const Network& network, const Quantized& quantized, const Workers& workers);

}  // namespace npu
