// Keeps every tensor from one frame to the next, so that only what has changed is computed.
//
// A fresh pixel replaces the held one only if it is farther from it than the tensor's threshold,
// and layers read held pixels alone. Each tensor therefore stays within its threshold of what its
// layer would give, however long the stream is.
#pragma once

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/reach.h"
#include "runtime/devices/device.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

class HeldTensors {
 public:
  /// The model, the kernels and the team must outlive this object.
  HeldTensors(const Model& model, Reuse reuse, const PlainKernels& kernels, ThreadTeam& team);

  /// What layers read and write.
  [[nodiscard]] Memory memory() const { return {model_.tensors, addresses_}; }
  /// The same, but for the uploads, which wait elsewhere to be compared.
  [[nodiscard]] Memory outer_memory() const { return {model_.tensors, outer_addresses_}; }

  /// Takes over what has changed in the segment's uploads.
  void begin(const Pass& pass);

  /// The pixels that a layer has to compute now, of those that are `wanted`, or of all if that is
  /// empty. A layer that is ever given `wanted` is exact. finish() must follow the computation.
  const PixelMask& select(int layer, Marks wanted);
  void finish(int layer);

  void end_frame();

 private:
  [[nodiscard]] bool compares(int tensor) const;
  void take_changes(int tensor, const std::uint8_t* fresh, int group);

  const Model& model_;
  const PlainKernels& kernels_;
  ThreadTeam& team_;
  bool is_lossy_;
  AlignedBytes bytes_;
  std::vector<std::uint8_t*> addresses_;
  std::vector<std::uint8_t*> outer_addresses_;
  std::uint8_t* fresh_ = nullptr;  ///< Where a layer writes what is yet to be compared.
  std::vector<Reach> reaches_;     ///< By layer.
  std::vector<std::uint8_t> scratch_;
  std::vector<PixelMask> changes_;  ///< By tensor: the pixels that this frame has written.
  /// By tensor: the pixels that are not what the layer would give, since they were held back or not
  /// wanted. Their counts are made only when they are needed.
  std::vector<PixelMask> stale_;

  Focus focus_;
  bool writes_fresh_ = false;  ///< Whether the selected layer does.
  bool is_exact_ = true;       ///< Whether this frame goes without thresholds.
  bool is_empty_ = true;       ///< Whether nothing of use is held.
  /// This frame's MACs in the layers that compare, and how many of those were computed.
  double compared_macs_ = 0;
  double computed_macs_ = 0;
  int lossy_frames_ = 0;       ///< Since the last exact one.
  int exact_frames_due_ = 0;
  int busy_frames_ = 0;  ///< How many lossy frames in a row have computed nearly everything.
};

}  // namespace npu::cpu
