#pragma once

#include "runtime/devices/device.h"

namespace npu {

/// Cuts the model into partitions of consecutive layers that the device either takes or declines.
/// Each is opened as a model of its own, on that device or on the CPU.
std::unique_ptr<Device> open_with_fallback(const DeviceKind& kind, const Model& model);

}  // namespace npu
