#include "runtime/devices/cuda/loader.h"

#include <dlfcn.h>

#include "runtime/devices/cuda/module.h"
#include "runtime/support/error.h"

namespace npu::cuda {
namespace {

/// It is found through the run path that the build gives us, and is never closed.
const Module& load_module() {
  void* library = dlopen("libnpu-cuda-" NPU_VERSION ".so", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "npu_cuda_module") : nullptr;
  if (entry == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is by thread
    throw Error(fmt::format("the cuda device is not installed: {}", dlerror()),
                "Install the package gst-npu-cuda, build gst-npu where nvcc 12 or later is on the "
                "PATH, or choose the device cpu.");
  }
  return *reinterpret_cast<decltype(&npu_cuda_module)>(entry)();
}

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& /*pool*/) {
  return load_module().open(model);
}

std::string describe_gpu() {
  return load_module().describe_gpu();
}

}  // namespace npu::cuda
