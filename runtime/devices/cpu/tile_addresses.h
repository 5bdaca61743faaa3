#pragma once

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/chunks.h"
#include "runtime/devices/cpu/tiles.h"

namespace npu::cpu {

/// Tells a convolution's kernel where the pixels of a chunk lie.
///
/// An inner pixel is read in place. The window of a border pixel is first copied to a patch, with
/// the zero point where the padding is. Tensors therefore need no margins, and the kernel no
/// special cases.
class TileAddresses {
 public:
  /// A chunk has at most `chunk_pixels`, which are a multiple of `tile_pixels`.
  TileAddresses(const Layer& layer, const Memory& memory, int chunk_pixels, int tile_pixels);

  void reserve(bool has_border, Scratch& scratch) const;

  /// The lists and the patches are in the scratch. `output` is where the output's first pixel would
  /// be.
  Tiles list(std::span<const Chunks::Run> runs, const Chunks::Chunk& chunk, std::uintptr_t output,
             Scratch& scratch) const;

 private:
  [[nodiscard]] std::ptrdiff_t pixel_size(const View& view) const;
  void copy_windows(const View& input, const Chunks::Run& run, std::uint8_t* patch) const;

  const Layer* layer_;
  const Convolution* convolution_;
  Memory memory_;
  View output_;
  int chunk_pixels_;
  int tile_pixels_;
};

}  // namespace npu::cpu
