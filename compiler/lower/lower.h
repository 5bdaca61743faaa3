// From a network's real numbers to the integers of its layers.
#pragma once

#include "compiler/lower/scales.h"
#include "compiler/lower/weights.h"

namespace npu {

/// Every choice that makes a network integer.
struct Quantized {
  std::vector<TensorRanges> ranges;
  Widths widths;
  NarrowWeights weights;
  bool keeps_stated_weights = false;  ///< Whether they came from a QDQ model's integers.
};

/// The integers that a layer gets, with the tensors of assign_scales(). Nothing unless it is a
/// convolution.
std::optional<RoundedWeights> final_weights(const Network& network, const Quantized& quantized,
                                            std::span<const Tensor> tensors, int index);

/// The result has been validated.
Model lower(const Network& network, const Quantized& quantized, const Workers& workers);

}  // namespace npu
