#include "runtime/devices/cuda/driver/calls.h"

#include <dlfcn.h>

namespace npu::cuda {
namespace {

/// Within one major version, any driver runs the kernels that were built for its chip.
constexpr int kOldestDriver = CUDA_VERSION / 1000 * 1000;

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// Looks up a function that every driver has.
template <typename Function>
Function* find_unchecked(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

struct Library {
  void* handle = nullptr;
  int version = 0;
};

Library open_library() {
  constexpr const char* kInstall =
      "Install NVIDIA's driver, give a container its GPU (as with `--gpus all`), or choose the "
      "device cpu.";
  Library opened{dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL)};
  if (opened.handle == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror() is thread-local
    throw Error(fmt::format("NVIDIA's driver is missing: {}", dlerror()), kInstall);
  }
  auto* ask = find_unchecked<decltype(cuDriverGetVersion)>(opened.handle, "cuDriverGetVersion");
  if (ask == nullptr || ask(&opened.version) != CUDA_SUCCESS)
    throw Error("NVIDIA's driver is missing: the libcuda.so.1 that was found is a stub", kInstall);
  if (opened.version < kOldestDriver) {
    throw Error(fmt::format("NVIDIA's driver serves CUDA {}, but the cuda device was built with {}",
                            version_text(opened.version), version_text(CUDA_VERSION)),
                "Update the driver, or build gst-npu with the toolkit that came with it.");
  }
  return opened;
}

const Library& library() {
  static const Library kOpened = open_library();
  return kOpened;
}

const char* advice_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "Free some of the GPU's memory (nvidia-smi tells who has it), or choose the device "
             "cpu.";
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
      return "Check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it, or "
             "choose the device cpu.";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "Update the driver and restart the machine, or choose the device cpu.";
    default:
      return "Restart the program, since CUDA may stay unusable in this one. If it happens again, "
             "choose the device cpu, and report it with what `npu doctor` prints.";
  }
}

}  // namespace

void* find_in_driver(const char* name) {
  if (void* found = dlsym(library().handle, name)) return found;
  throw Error(fmt::format("NVIDIA's driver lacks {}", name), "Update the driver.");
}

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  auto* explain = find_unchecked<decltype(cuGetErrorString)>(library().handle, "cuGetErrorString");
  if (explain == nullptr || explain(result, &text) != CUDA_SUCCESS) text = "no reason is known";
  const std::string cause =
      fmt::format("CUDA fails in {}: {} (error {})", call, text, static_cast<int>(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(cause, advice_for(result));
  throw Error(cause, advice_for(result));
}

const Driver& driver() {
  static const Driver kDriver;
  return kDriver;
}

std::string driver_version() {
  return version_text(library().version);
}

}  // namespace npu::cuda
