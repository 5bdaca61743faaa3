// Device and pinned host memory. Constructing either needs a Gpu::Scope.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/devices/cuda/driver/gpu.h"
#include "runtime/devices/cuda/kernels/operand.h"

namespace npu::cuda {

class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const Gpu& gpu, std::size_t size)
      : memory_(gpu, driver().free, driver().allocate, std::max<std::size_t>(size, 1)) {}

  [[nodiscard]] Address address() const { return memory_.get(); }

 private:
  Owned<CUdeviceptr> memory_;
};

/// Memory of the host that the GPU reaches by itself, so that copies need not wait for a thread.
class PinnedBuffer {
 public:
  PinnedBuffer() = default;
  PinnedBuffer(const Gpu& gpu, std::size_t size)
      : memory_(gpu, driver().free_pinned, driver().allocate_pinned, std::max<std::size_t>(size, 1),
                unsigned{CU_MEMHOSTALLOC_DEVICEMAP}) {
    driver().map_pinned(&address_, memory_.get(), 0);
  }

  template <typename T = std::uint8_t>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }
  /// The address at which kernels see the buffer.
  [[nodiscard]] Address address() const { return address_; }

 private:
  Owned<void*> memory_;
  CUdeviceptr address_ = 0;
};

}  // namespace npu::cuda
