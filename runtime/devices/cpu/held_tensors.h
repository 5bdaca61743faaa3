// Keeps every tensor from one frame to the next, so that only what has changed is computed.
//
// A fresh pixel replaces the held one only if it is farther from it than the tensor's threshold,
// and layers read held pixels alone. Each tensor therefore stays within its threshold of what its
// layer would give, however long the stream is.
#pragma once

#include "runtime/devices/cpu/frame_policy.h"
#include "runtime/devices/cpu/layer_job.h"
#include "runtime/devices/cpu/reach.h"
#include "runtime/devices/device.h"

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

  /// Brings a layer's output up to date, and returns how many pixels that took. Where `wanted` is
  /// not empty, only those pixels are, and they are exact. The job is on memory().
  std::int64_t update(int layer, Marks wanted, LayerJob& job, std::span<Scratch> scratch);

  void end_frame() { policy_.end_frame(); }

 private:
  struct Map {
    MapLines lines;
    std::int64_t pixel_bytes;
    /// The pixels that are not what the layer would give, since they were held back or not wanted.
    std::vector<std::uint8_t> stale;
    bool may_be_stale = false;
    std::int64_t noise = 0;  ///< For a picture, what measure_noise() gives for this frame.
  };
  /// What one call of update() works on.
  struct Update {
    const Reach& reach;
    int tensor;
    Marks wanted;
    bool reaches_all;
    bool compares;
  };

  [[nodiscard]] bool compares(int tensor) const;
  [[nodiscard]] bool suits_bands(const Map& map, bool is_compared) const;
  [[nodiscard]] std::int64_t count_bands(const Map& map) const;
  [[nodiscard]] std::int64_t count_band_lines(const Map& map) const;
  void note_noise(int tensor);
  std::int64_t select(const Update& update, Interval lines, int thread);
  std::int64_t take_changes(int index, Interval lines, const std::uint8_t* fresh, int group);
  void take_all_changes(int tensor, std::int64_t pixels, const std::uint8_t* fresh, int group);
  std::int64_t update_in_bands(const Update& update, TiledConvolution& job,
                               std::span<Scratch> scratch);
  std::int64_t update_whole(const Update& update, LayerJob& job, std::span<Scratch> scratch);

  const Model& model_;
  const PlainKernels& kernels_;
  ThreadTeam& team_;
  FramePolicy policy_;
  Focus focus_;
  AlignedBytes bytes_;
  std::vector<std::uint8_t*> addresses_;
  std::vector<std::uint8_t*> outer_addresses_;
  /// Where a layer writes what is yet to be compared: whole, or in a band for each thread.
  std::uint8_t* fresh_ = nullptr;
  std::int64_t band_bytes_ = 0;
  std::vector<Reach> reaches_;                    ///< By layer.
  std::vector<std::vector<std::uint8_t>> lines_;  ///< By thread, as scratch for those.
  std::vector<Map> maps_;                         ///< By tensor.
  std::vector<PixelChanges> changes_;             ///< By tensor.
};

}  // namespace npu::cpu
