#pragma once

#include <vector>

#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/devices/cuda/plan/layout.h"

namespace npu::cuda {

/// On the tensor cores, unless it has groups or is too large for their sums and indices.
std::vector<Step> plan_convolution(Layout& layout, const Layer& layer,
                                   const Convolution& convolution);

}  // namespace npu::cuda
