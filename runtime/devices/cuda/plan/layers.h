#pragma once

#include <vector>

#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/devices/cuda/plan/layout.h"

namespace npu::cuda {

/// The kernel launches that compute a layer, in order.
std::vector<Step> plan_layer(Layout& layout, const Layer& layer);

/// Uses the tensor cores, unless the convolution has groups or is too large for their sums and
/// indices.
std::vector<Step> plan_convolution(Layout& layout, const Layer& layer,
                                   const Convolution& convolution);

}  // namespace npu::cuda
