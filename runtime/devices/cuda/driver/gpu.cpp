#include "runtime/devices/cuda/driver/gpu.h"

#include <array>
#include <mutex>

/// The start of the fatbin that nvcc compiled from kernels.cu.
extern "C" const char npu_cuda_kernels;  // NOLINT(readability-identifier-naming): it is in assembly

namespace npu::cuda {

Gpu::Scope::~Scope() {
  CUcontext ours = nullptr;
  driver().pop_context.unchecked(&ours);
}

std::shared_ptr<const Gpu> Gpu::open() {
  static std::mutex mutex;
  static std::weak_ptr<const Gpu> opened;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const Gpu> gpu = opened.lock();
  if (!gpu) opened = gpu = std::make_shared<const Gpu>();
  return gpu;
}

Gpu::Gpu() {
  driver().start(0);
  driver().get_device(&device_, 0);
  std::array<char, 256> name{};
  driver().get_name(name.data(), name.size() - 1, device_);
  name_ = name.data();
  if (const int has = capability(); has < 80) {
    throw Error(
        fmt::format("the {} is sm_{}, and the cuda device needs sm_80 or later", name_, has),
        "Name a newer GPU in CUDA_VISIBLE_DEVICES, or choose the device cpu.");
  }
  CUcontext context = nullptr;
  driver().retain_context(&context, device_);
  context_ = {context, ReleaseContext{device_}};
  const Scope scope(*this);
  driver().load_module(&module_, &npu_cuda_kernels);
}

Gpu::~Gpu() {
  release(driver().unload_module, module_);
}

int Gpu::capability() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  driver().get_attribute(&value, which, device_);
  return value;
}

CUfunction Gpu::kernel(const std::string& name) const {
  CUfunction function = nullptr;
  driver().get_function(&function, module_, name.c_str());
  return function;
}

}  // namespace npu::cuda
