#pragma once

#include <span>

#include "compiler/lower/weights.h"

namespace npu {

/// Whether a curve follows its function well enough, and its sum and its residual fit.
bool suits_medium_kernel(const Layer& layer, const LayerPlan& plan,
                         std::span<const Tensor> tensors);

/// A narrow or a medium one.
template <typename Weight>
CurveKernel<Weight> lower_curve_kernel(const Layer& layer, const LayerPlan& plan,
                                       std::span<const Tensor> tensors,
                                       const RoundedWeights& weights);

WideKernel lower_wide_kernel(const Layer& layer, const LayerPlan& plan,
                             std::span<const Tensor> tensors, const RoundedWeights& weights);

}  // namespace npu
