#pragma once

#include "runtime/devices/cpu/blocks.h"
#include "runtime/devices/cpu/chunks.h"
#include "runtime/devices/cpu/packed_weights.h"

namespace npu::cpu {

/// Cuts a narrow or medium convolution into tasks for a vector kernel.
///
/// An inner pixel is read in place. The window of a border pixel is first copied to a patch, with
/// the zero point where the padding is. Tensors therefore need no margins, and the kernel no
/// special cases. Where the layer has weights for Winograd's method, the blocks with enough pixels
/// go by that, in batches.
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
  [[nodiscard]] std::ptrdiff_t pixel_size(const View& view) const;
  void copy_windows(const View& input, const Chunks::Run& run, std::uint8_t* patch) const;
  /// `output` is where the output's first pixel would be.
  void find_addresses(std::span<const Chunks::Run> runs, const Chunks::Chunk& chunk,
                      std::uintptr_t output, Scratch& scratch) const;
  void convolve(const Chunks::Chunk& chunk, std::span<const Panel> panels, Scratch& scratch) const;
  /// Computes one of so many batches of about the same size.
  void convolve(const Blocks& blocks, int batch, int batches, std::span<const Panel> panels,
                std::uintptr_t output, Scratch& scratch) const;

  const Layer* layer_;
  const Convolution* convolution_;
  Memory memory_;
  const VectorKernels* kernels_;
  int threads_;
  const PackedWeights* weights_;
  View output_;
  int chunk_pixels_;
  Selection whole_;
  std::vector<Selection> bands_;    ///< By thread, for run_lines().
  std::vector<std::uint8_t> rest_;  ///< The marks that the blocks leave to the chunks.
  bool selects_all_ = false;
  Tasks chunk_tasks_;
  Tasks batch_tasks_;
};

}  // namespace npu::cpu
