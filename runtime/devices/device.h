#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/detection.h"
#include "runtime/devices/focus.h"
#include "runtime/preprocess/fit.h"
#include "runtime/support/thread_team.h"

namespace npu {

/// The quantized value of each pixel value, by channel.
using PixelValues = std::array<std::array<int, 256>, 3>;

/// A frame that a device preprocesses itself, in place of one of the first segment's uploads.
struct Picture {
  const Frame& frame;
  Fit fit;
  int tensor;  ///< The upload's tensor. It has 8 or 16 bits, and its channels are last.
  const PixelValues& values;
};

/// Is shown each tensor when it has been written, before its memory goes to another.
using TensorObserver = std::function<void(int tensor, const Memory& memory)>;

/// What a run may take over from the run before it.
enum class Reuse : std::uint8_t {
  kNone,
  kExact,  ///< The pixels whose inputs are the same. The results are those of kNone.
  kLossy,  ///< Also those whose inputs have changed by less than their tensors' thresholds.
};

/// A model whose tensors take more than this together reuses nothing.
inline constexpr std::int64_t kMaxHeldBytes = std::int64_t{128} << 20;

/// The size of all tensors, which is about what reuse takes for each camera.
inline std::int64_t count_held_bytes(const Model& model) {
  std::int64_t bytes = 0;
  for (const Tensor& tensor : model.tensors) bytes += tensor.size_in_bytes();
  return bytes;
}

/// One run of one segment's layers. A device may ignore what it has no use for.
struct Pass {
  int segment = 0;
  const TensorObserver& observer;    ///< May be empty.
  const Picture* picture = nullptr;  ///< Given only to a device that takes pictures.
  /// The device may leave out the boxes of cells in which no class scores above this.
  float wanted_score = 0;
  /// Where it is not empty, the device lowers each layer's 1 to the share that it has computed.
  std::span<double> computed_shares{};
  bool forgets = false;          ///< Whether to reuse nothing of earlier runs.
  const Focus* focus = nullptr;  ///< Where lossy reuse holds back less. Given with kLossy.

  /// Set by the device to `wanted_score` if it has left boxes out.
  float least_score = 0;
  /// Set by a device that has decoded the head, to the candidates above `least_score`. The tensors
  /// that served only the decoding then have no address.
  const std::vector<Proposal>* proposals = nullptr;
  std::int64_t skipped_macs = 0;  ///< Set by a device that has not computed all of its layers.
};

/// One stream's tensors on a device. Every device computes the bytes of arithmetic/reference.h.
class Activations {
 public:
  virtual ~Activations() = default;

  /// Where uploads go and downloads and results are found. The uploads' addresses never change.
  [[nodiscard]] virtual Memory memory() const = 0;
  virtual void run(Pass& pass) = 0;
};

struct DeviceInfo {
  std::string name;     ///< As "cpu".
  std::string variant;  ///< How it computes, as "avx2".
  bool takes_pictures = false;
  bool runs_batches = false;  ///< Whether streams that run at the same time share batches.
  bool reuses = false;        ///< Whether activations can be kept from one run to the next.
};

/// Running totals of a device that runs frames in batches.
struct BatchCounters {
  std::atomic<std::int64_t> batches = 0;
  std::atomic<std::int64_t> frames = 0;
  std::atomic<double> milliseconds = 0;  ///< Of the layers alone, by the device's own clock.
};

/// A model's layers with their weights packed for one device. Any thread may use it.
class Device {
 public:
  explicit Device(DeviceInfo description) : info(std::move(description)) {}
  virtual ~Device() = default;

  /// The device and the team must outlive the activations.
  [[nodiscard]] virtual std::unique_ptr<Activations> allocate(ThreadTeam& team) const = 0;
  /// The same for a device that reuses, with room to keep every tensor.
  [[nodiscard]] virtual std::unique_ptr<Activations> allocate_held(ThreadTeam& team,
                                                                   Reuse /*reuse*/) const {
    return allocate(team);
  }

  const DeviceInfo info;
  mutable BatchCounters counters;
};

struct DeviceKind {
  std::string_view name;
  /// The model must outlive the device.
  std::unique_ptr<Device> (*open)(const Model& model);
  /// Whether the device has a kernel for a layer. The CPU runs those that it declines.
  bool (*takes)(const Layer& layer) = [](const Layer& /*layer*/) { return true; };
};

/// "auto" stands for the first of these names.
std::vector<std::string> device_names();

/// Throws for a name that is neither "auto" nor a device's.
const DeviceKind& find_device(std::string_view name);

/// Packs the layers that the device takes, and the others for the CPU.
std::unique_ptr<Device> open_device(const DeviceKind& kind, const Model& model);

/// Cuts the model into partitions of consecutive layers that the device either takes or declines.
/// Each is opened as a model of its own, on that device or on the CPU.
std::unique_ptr<Device> open_with_fallback(const DeviceKind& kind, const Model& model);

}  // namespace npu
