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

  /// Lets later runs leave out the boxes of cells in which no class scores above `score`. Returns
  /// the score up to which they will, which is 0 where they stay whole.
  virtual float skip_boxes_up_to(float /*score*/) { return 0; }

  /// How much of a layer's output the last run computed, from 0 to 1.
  [[nodiscard]] virtual double share_run(int /*layer*/) const { return 1; }
};

/// Best first.
std::vector<std::string> device_names();

/// `name` may be "auto". The model and the pool must outlive the device.
std::unique_ptr<Device> open_device(std::string_view name, const Model& model, ThreadPool& pool);

}  // namespace npu
