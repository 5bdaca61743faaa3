#pragma once

#include <span>

#include "compiler/quantize/weights.h"

namespace npu {

NarrowKernel lower_narrow_kernel(const Layer& layer, const LayerPlan& plan,
                                 std::span<const Tensor> tensors, const RoundedWeights& weights);

WideKernel lower_wide_kernel(const Layer& layer, const LayerPlan& plan,
                             std::span<const Tensor> tensors, const RoundedWeights& weights);

}  // namespace npu
