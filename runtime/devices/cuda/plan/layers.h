#pragma once

#include <vector>

#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/devices/cuda/plan/layout.h"

namespace npu::cuda {

/// The kernels that compute a layer, in their order.
std::vector<Step> plan_layer(Layout& layout, const Layer& layer);

}  // namespace npu::cuda
