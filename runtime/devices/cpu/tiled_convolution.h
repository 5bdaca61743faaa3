#pragma once

#include <cstdint>
#include <vector>

#include "runtime/devices/cpu/packed_weights.h"

namespace npu::cpu {

/// Cuts a narrow convolution into tasks for a vector kernel.
///
/// An inner pixel, whose window lies wholly inside the input, is read in place. The window of a
/// border pixel is first copied to a patch, with the zero point where the padding is. Tensors
/// therefore need no margins, and the kernel no special cases.
class TiledConvolution {
 public:
  static bool takes(const Layer& layer, const InstructionSet& instructions);

  TiledConvolution(const Layer& layer, const Memory& memory, const InstructionSet& instructions,
                   int threads);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const { return static_cast<int>(chunks_.size()) * tasks_per_chunk_; }
  void run(int task, Scratch& scratch) const;

 private:
  /// Output pixels that follow each other in a row.
  struct Run {
    int image;
    int y;
    int x;
    int length;
  };
  /// The pixels of one task.
  struct Chunk {
    bool inner;
    int pixels;
    std::vector<Run> runs;
  };

  void list_chunks();
  void list_offsets();
  [[nodiscard]] int operands() const { return static_cast<int>(layer_->inputs.size()) + 2; }
  [[nodiscard]] std::size_t patch_size() const;
  void copy_window(const View& input, int image, int y, int x, std::uint8_t* patch) const;
  void find_addresses(const Chunk& chunk, Scratch& scratch) const;

  const Layer* layer_;
  const Convolution* convolution_;
  Memory memory_;
  const InstructionSet* instructions_;
  PackedWeights weights_;
  View output_;
  std::vector<Chunk> chunks_;
  int chunk_pixels_;
  int panels_per_task_ = 1;
  int tasks_per_chunk_ = 1;
  std::vector<int> steps_;
  std::vector<std::int32_t> inner_offsets_;
  std::vector<std::int32_t> patch_offsets_;
};

}  // namespace npu::cpu
