#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/support/thread_pool.h"

namespace npu {

/// Runs one model's layers. Every device gives the bytes of runtime/arithmetic/reference.h.
class Device {
 public:
  Device() = default;
  virtual ~Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// As "cpu".
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// How it computes, as "avx2".
  [[nodiscard]] virtual std::string_view variant() const = 0;

  /// Where uploads go and downloads and results are found. The addresses never change.
  [[nodiscard]] virtual Memory memory() const = 0;

  /// Runs `count` layers from `first`.
  virtual void run(int first, int count) = 0;
};

/// Best first.
std::vector<std::string> device_names();

/// `name` may be "auto". The model and the pool must outlive the device.
std::unique_ptr<Device> open_device(std::string_view name, const Model& model, ThreadPool& pool);

}  // namespace npu
