#pragma once

#include <functional>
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
  /// Is shown each tensor when it has been written, before its memory goes to another.
  using Observer = std::function<void(int tensor, const Memory& memory)>;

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

  /// Runs the `count` layers of a segment, from `first`. The observer may be empty.
  virtual void run(int first, int count, const Observer& observer) = 0;
};

/// Best first.
std::vector<std::string> device_names();

/// `name` may be "auto". The model and the pool must outlive the device.
std::unique_ptr<Device> open_device(std::string_view name, const Model& model, ThreadPool& pool);

}  // namespace npu
