#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/detection.h"
#include "runtime/preprocess/fit.h"
#include "runtime/support/thread_pool.h"

namespace npu {

/// What each value of a pixel is quantized to, by channel.
using PixelValues = std::array<std::array<int, 256>, 3>;

/// A frame that a device is to make one of the first segment's uploads from.
struct Picture {
  const Frame& frame;
  Fit fit;
  int tensor;  ///< It has 8 or 16 bits, and its channels are last.
  const PixelValues& values;
};

/// All that a device which runs frames in batches has done, with its forks.
struct BatchTimes {
  std::int64_t batches = 0;
  std::int64_t frames = 0;
  double milliseconds = 0;  ///< Of the layers alone, by the device's own clock.
};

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

  /// Where uploads go and downloads and results are found. The uploads' addresses never change.
  [[nodiscard]] virtual Memory memory() const = 0;

  /// Runs the layers of a segment. The observer may be empty.
  virtual void run(int segment, const Observer& observer) = 0;

  [[nodiscard]] virtual bool takes_pictures() const { return false; }
  /// Runs the first segment, on a device that takes pictures.
  virtual void run_picture(const Picture& /*picture*/) {}

  /// Lets later runs leave out the boxes of cells in which no class scores above `score`. Returns
  /// the score up to which they will, which is 0 where they stay whole.
  virtual float skip_boxes_up_to(float /*score*/) { return 0; }

  /// How much of a layer's output the last run computed, from 0 to 1.
  [[nodiscard]] virtual double share_run(int /*layer*/) const { return 1; }

  /// What scores above that, by cell and class, if the last run decoded the head. The tensors that
  /// only served this then have no address.
  [[nodiscard]] virtual const std::vector<Proposal>* proposals() const { return nullptr; }

  /// A device with the same weights, which another thread may run at the same time, and whose
  /// frames share batches with this one's. Null where nothing is gained. Any thread may call this.
  [[nodiscard]] virtual std::unique_ptr<Device> fork() const { return nullptr; }
  [[nodiscard]] virtual BatchTimes batch_times() const { return {}; }
};

/// The first is what "auto" chooses.
std::vector<std::string> device_names();

/// `name` may be "auto". The model and the pool must outlive the device.
std::unique_ptr<Device> open_device(std::string_view name, const Model& model, ThreadPool& pool);

}  // namespace npu
