// All of the cuda device that the runtime itself holds. The rest is a module, which is opened here.
#pragma once

#include "runtime/devices/device.h"

namespace npu::cuda {

std::unique_ptr<Device> open(const Model& model);

/// The GPU that open() would use, and its driver. Throws what is missing.
std::string describe_gpu();

}  // namespace npu::cuda
