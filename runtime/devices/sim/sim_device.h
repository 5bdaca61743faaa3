#pragma once

#include "runtime/devices/device.h"

namespace npu::sim {

/// Runs the model's schedule on a simulated accelerator. Throws where it has none.
std::unique_ptr<Device> open(const Model& model);

}  // namespace npu::sim
