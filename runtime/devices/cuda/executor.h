#pragma once

#include <map>
#include <span>

#include "runtime/devices/cuda/driver/buffers.h"
#include "runtime/devices/cuda/driver/stream.h"
#include "runtime/devices/cuda/kernels/frames.h"
#include "runtime/devices/cuda/plan/plan.h"
#include "runtime/devices/device.h"

namespace npu::cuda {

inline constexpr std::size_t kMostFrames = 32;

/// One frame's way through a segment.
struct Request {
  int segment = 0;
  std::span<std::uint8_t* const>
      addresses;  ///< The host's addresses of the tensors that are copied.
  Slot slot{};    ///< The run fills in its count of proposals.
  int picture_tensor = -1;
  const Event* picture_is_up = nullptr;
  /// If not empty, where on the host each layer's output is to be copied, by tensor.
  std::span<std::uint8_t* const> observed{};

  /// After the run, whether the GPU has decoded the head.
  [[nodiscard]] bool is_decoded() const {
    return slot.proposals != 0 && slot.found <= kMostProposals;
  }
};

/// Holds a model on the GPU, and runs batches of it. One thread at a time may use it.
class Executor {
 public:
  /// Needs a Gpu::Scope, and arguments that outlive it. It moves the constants out of the plan.
  Executor(const Gpu& gpu, const Model& model, Plan& plan);

  /// The requests are for one segment. If they are several, the model has no other, since tensors
  /// last only until the next batch. Where memory is short, they run as several batches.
  void run(std::span<Request* const> requests, BatchCounters& counters);

 private:
  void make_room(std::size_t frames);
  float run_batch(std::span<Request* const> batch);
  void send(std::span<Request* const> batch);
  void compute(std::span<Request* const> batch);
  void fetch(std::span<Request* const> batch);

  [[nodiscard]] std::vector<Launch> list_launches(Interval layers, std::size_t frames) const;
  void download(int tensor, std::size_t frame, std::span<std::uint8_t* const> addresses) const;

  const Gpu& gpu_;
  const Model& model_;
  const Plan& plan_;
  Stream stream_;
  Event started_;
  Event ended_;
  int busy_warps_;  ///< How many warps keep the GPU busy.
  DeviceBuffer constants_;
  DeviceBuffer tensors_;
  DeviceBuffer slots_;
  PinnedBuffer host_slots_;
  Bases bases_;
  bool may_grow_ = true;
  std::map<std::pair<int, std::size_t>, Graph> graphs_;  ///< By segment and number of frames.
};

}  // namespace npu::cuda
