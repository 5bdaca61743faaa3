#pragma once

#include <span>

#include "compiler/lower/weights.h"

namespace npu {

/// Whether a curve follows the activation well enough, and the sum and the residual fit the kernel.
bool suits_medium_kernel(const Layer& layer, const LayerPlan& plan,
                         std::span<const Tensor> tensors);

/// Gives the layer's convolution the kernel that its weights were rounded for.
void lower_convolution(const Layer& layer, const LayerPlan& plan, std::span<const Tensor> tensors,
                       const RoundedWeights& weights, Convolution& convolution);

}  // namespace npu
