#pragma once

#include <memory>
#include <string>
#include <utility>

#include "runtime/devices/cuda/driver/calls.h"

namespace npu::cuda {

/// The first GPU that CUDA shows, with our kernels loaded. It is used through its primary context,
/// which other libraries in the process share.
class Gpu {
 public:
  /// Makes the GPU's context current on this thread, as all calls need, and restores it afterwards.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu) { driver().push_context(gpu.context_.get()); }
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
  };

  /// Returns the same Gpu for as long as anyone holds it.
  static std::shared_ptr<const Gpu> open();

  Gpu();
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The compute capability: 87 for sm_87.
  [[nodiscard]] int capability() const;
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  [[nodiscard]] CUfunction kernel(const std::string& name) const;

  /// Frees a handle, from any thread and without a Scope. Failures are ignored, having no remedy.
  template <typename Handle>
  void release(const Call<CUresult(Handle)>& call, Handle handle) const {
    if (driver().push_context.unchecked(context_.get()) != CUDA_SUCCESS) return;
    call.unchecked(handle);
    CUcontext ours = nullptr;
    driver().pop_context.unchecked(&ours);
  }

 private:
  struct ReleaseContext {
    CUdevice device;
    void operator()(CUcontext /*context*/) const { driver().release_context.unchecked(device); }
  };

  CUdevice device_ = 0;
  std::string name_;
  std::unique_ptr<CUctx_st, ReleaseContext> context_;
  CUmodule module_ = nullptr;
};

/// Owns a driver handle. The Gpu must outlive it.
template <typename Handle>
class Owned {
 public:
  Owned() = default;

  /// `create` takes the handle's address, and then the arguments.
  template <typename Create, typename... Arguments>
  Owned(const Gpu& gpu, const Call<CUresult(Handle)>& destroy, const Create& create,
        Arguments... arguments)
      : gpu_(&gpu), destroy_(&destroy) {
    create(&handle_, arguments...);
  }

  ~Owned() {
    if (handle_ != Handle{}) gpu_->release(*destroy_, handle_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(gpu_, other.gpu_);
    std::swap(destroy_, other.destroy_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  const Gpu* gpu_ = nullptr;
  const Call<CUresult(Handle)>* destroy_ = nullptr;
  Handle handle_{};
};

}  // namespace npu::cuda
