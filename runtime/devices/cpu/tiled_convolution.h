#pragma once

#include "runtime/devices/cpu/chunks.h"
#include "runtime/devices/cpu/packed_weights.h"

namespace npu::cpu {

/// Cuts a narrow or medium convolution into tasks for a vector kernel.
///
/// An inner pixel is read in place. The window of a border pixel is first copied to a patch, with
/// the zero point where the padding is. Tensors therefore need no margins, and the kernel no
/// special cases.
class TiledConvolution {
 public:
  static bool takes(const Layer& layer);

  TiledConvolution(const Layer& layer, const PackedWeights& weights, const Memory& memory,
                   const VectorKernels& kernels, int threads);

  /// From now on computes only the pixels that the mask marks. An empty mask marks all.
  void select(Marks mask);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const {
    return static_cast<int>(chunks_.all().size()) * tasks_per_chunk_;
  }
  void run(int task, Scratch& scratch) const;

  /// Must come before run_lines(), with the most lines that any call will have.
  void prepare_lines(std::int64_t most);
  /// Computes the marked pixels of some lines on the calling thread, whatever is selected. The
  /// first of those lines goes to `output`.
  void run_lines(Interval lines, Marks mask, std::uint8_t* output, int thread, Scratch& scratch);

 private:
  void share_out_panels();
  [[nodiscard]] std::ptrdiff_t pixel_size(const View& view) const;
  void copy_window(const View& input, int image, int y, int x, std::uint8_t* patch) const;
  /// `output` is where the output's first pixel would be.
  void find_addresses(std::span<const Chunks::Run> runs, const Chunks::Chunk& chunk,
                      std::uintptr_t output, Scratch& scratch) const;
  void convolve(const Chunks::Chunk& chunk, std::span<const Panel> panels, Scratch& scratch) const;

  const Layer* layer_;
  const Convolution* convolution_;
  Memory memory_;
  const VectorKernels* kernels_;
  int threads_;
  const PackedWeights* weights_;
  View output_;
  int chunk_pixels_;
  Chunks chunks_;
  struct alignas(kCacheLine) Band : Chunks {};
  std::vector<Band> bands_;  ///< By thread, for run_lines().
  int panels_per_task_ = 1;
  int tasks_per_chunk_ = 1;
  /// Whether a thread takes some panels through all chunks, rather than some chunks through all
  /// panels.
  bool shares_out_weights_ = false;
};

}  // namespace npu::cpu
