// All of the cuda device that the runtime itself holds. The rest is a module, which is opened here.
#pragma once

#include "runtime/devices/device.h"

namespace npu::cuda {

std::unique_ptr<Device> open(const Model& model);

/// The GPU that open() would use, and its driver. Throws what is missing.
std::string describe_gpu();

/// What the module gives the runtime. Its file is named after the version, since the two share C++
/// types. Both functions throw what is missing.
struct Module {
  std::unique_ptr<Device> (*open)(const Model& model);
  std::string (*describe_gpu)();
};

extern "C" [[gnu::visibility("default")]] const Module* npu_cuda_module();

}  // namespace npu::cuda
