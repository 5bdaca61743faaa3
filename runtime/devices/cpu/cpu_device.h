#pragma once

#include <memory>

#include "runtime/devices/device.h"

namespace npu::cpu {

std::unique_ptr<Device> open(const Model& model);

}  // namespace npu::cpu
