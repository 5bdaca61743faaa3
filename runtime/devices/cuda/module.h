#pragma once

#include "runtime/devices/device.h"

namespace npu::cuda {

/// What the module gives the runtime. Its file is named after the version, since the two share C++
/// types. Both functions throw what is missing.
struct Module {
  std::unique_ptr<Device> (*open)(const Model& model);
  std::string (*describe_gpu)();
};

extern "C" [[gnu::visibility("default")]] const Module* npu_cuda_module();

}  // namespace npu::cuda
