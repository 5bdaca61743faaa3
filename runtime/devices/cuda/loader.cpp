#include "runtime/devices/cuda/loader.h"

#include <dlfcn.h>

#include "runtime/support/error.h"

namespace npu::cuda {
namespace {

/// The module is found through the run path that the build gives us, and is never closed.
const Module& load_module() {
  void* library = dlopen("libnpu-cuda-" NPU_VERSION ".so", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "npu_cuda_module") : nullptr;
  if (entry == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own
    throw Error(fmt::format("the cuda device is not installed: {}", dlerror()),
                "Install the package gst-npu-cuda, build gst-npu where nvcc 12 or later is on the "
                "PATH, or choose the device cpu.",
                Error::Kind::kLibrary);
  }
  return *reinterpret_cast<decltype(&npu_cuda_module)>(entry)();
}

}  // namespace

std::unique_ptr<Device> open(const Model& model) {
  return load_module().open(model);
}

std::string describe_gpu() {
  return load_module().describe_gpu();
}

}  // namespace npu::cuda
