#pragma once

#include "runtime/devices/cpu/blocks.h"
#include "runtime/devices/cpu/chunks.h"
#include "runtime/devices/cpu/packed_weights.h"
#include "runtime/devices/cpu/tile_addresses.h"

namespace npu::cpu {

/// Cuts a narrow or medium convolution into tasks for a vector kernel. Where the layer has weights
/// for Winograd's method, the blocks with enough pixels go by that, in batches. The other pixels go
/// in chunks.
class TiledConvolution {
 public:
  static bool takes(const Layer& layer);

  TiledConvolution(const Layer& layer, const PackedWeights& weights, const Memory& memory,
                   const VectorKernels& kernels, int threads);

  /// From now on computes only the pixels that the mask marks. An empty mask marks all.
  void select(Marks mask);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const { return batch_tasks_.count() + chunk_tasks_.count(); }
  void run(int task, Scratch& scratch) const;

  /// Bands of lines should start at multiples of this.
  [[nodiscard]] int line_multiple() const { return weights_->winograd ? kBlockSide : 1; }
  /// Must come before run_lines(), with the most lines that any call will have.
  void prepare_lines(std::int64_t most);
  /// Computes the marked pixels of some lines on the calling thread, whatever is selected. The
  /// first of those lines goes to `output`.
  void run_lines(Interval lines, Marks mask, std::uint8_t* output, int thread, Scratch& scratch);

 private:
  /// The pixels to compute.
  struct alignas(kCacheLine) Selection {
    Blocks blocks;
    Chunks chunks;
  };
  /// A task is some panels of one portion of the pixels, which is a chunk or a batch.
  struct Tasks {
    int portions = 0;
    int panels = 1;  ///< In a task.
    int parts = 1;   ///< The tasks of a portion.
    /// Whether a thread takes some panels through all portions, rather than some portions through
    /// all panels.
    bool shares_out_weights = false;

    [[nodiscard]] int count() const { return portions * parts; }
    [[nodiscard]] int portion_of(int task) const {
      return shares_out_weights ? task % portions : task / parts;
    }
    [[nodiscard]] std::span<const Panel> panels_of(int task, std::span<const Panel> all) const;
  };

  void select(Marks mask, Interval lines, Selection& selection);
  void share_out_chunks();
  void share_out_batches();
  void convolve(const Tiles& tiles, std::span<const Panel> panels, Scratch& scratch) const;
  /// Computes one of so many batches of about the same size.
  void convolve(const Blocks& blocks, int batch, int batches, std::span<const Panel> panels,
                std::uintptr_t output, Scratch& scratch) const;

  const Layer* layer_;
  Memory memory_;
  const VectorKernels* kernels_;
  int threads_;
  const PackedWeights* weights_;
  const Tensor* output_;
  int chunk_pixels_;
  TileAddresses addresses_;
  Selection whole_;
  std::vector<Selection> bands_;    ///< By thread, for run_lines().
  std::vector<std::uint8_t> rest_;  ///< The marks that the blocks leave to the chunks.
  bool selects_all_ = false;
  Tasks chunk_tasks_;
  Tasks batch_tasks_;
};

}  // namespace npu::cpu
