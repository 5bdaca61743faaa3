// From a network's real numbers to the integers of its layers.
#pragma once

#include <span>

#include "compiler/lower/scales.h"
#include "compiler/lower/weights.h"

namespace npu {

/// The quantizer's decisions, from which lower() makes the integer model.
struct Quantized {
  std::vector<TensorRanges> ranges;
  Widths widths;
  NarrowWeights weights;
  bool keeps_stated_weights = false;  ///< Whether to keep a QDQ model's integer weights.
};

/// A layer's integer weights, or nothing if it is no convolution. `tensors` are from
/// assign_scales().
std::optional<RoundedWeights> final_weights(const Network& network, const Quantized& quantized,
                                            std::span<const Tensor> tensors, int index);

/// Makes the integer model, and validates it.
Model lower(const Network& network, const Quantized& quantized, const Workers& workers);

/// Whether a curve follows the activation well enough, and the sum and the residual fit the kernel.
bool suits_medium_kernel(const Layer& layer, const LayerPlan& plan,
                         std::span<const Tensor> tensors);

/// Gives the layer's convolution the kernel that its weights were rounded for.
void lower_convolution(const Layer& layer, const LayerPlan& plan, std::span<const Tensor> tensors,
                       const RoundedWeights& weights, Convolution& convolution);

}  // namespace npu
