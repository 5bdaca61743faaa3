// The blocks of a convolution's output that go by Winograd's method.
#pragma once

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/devices/cpu/winograd.h"

namespace npu::cpu {

class Blocks {
 public:
  struct Block {
    int image;
    int y;
    int x;
    unsigned pixels;  ///< A bit for each that is to be written, row by row.
  };

  explicit Blocks(Shape output) : shape_(std::move(output)) {}

  /// Makes room for the blocks of so many lines, so that select() then allocates nothing.
  void reserve(std::int64_t lines);

  /// Lists the blocks of some lines in which the mask marks enough pixels, or all for an empty
  /// mask. Returns the marks that are left, which may be in those lines of `rest`.
  Marks select(Marks mask, Interval lines, std::span<std::uint8_t> rest);

  [[nodiscard]] std::span<const Block> all() const { return blocks_; }

 private:
  Shape shape_;
  std::vector<Block> blocks_;
};

/// Makes room for prepare_blocks() with so many blocks.
void reserve_blocks(const Layer& layer, const WinogradWeights& weights, int count,
                    Scratch& scratch);

/// Lists the blocks' addresses in the scratch. `output` is where the output's first pixel would be.
WinogradBlocks prepare_blocks(const Layer& layer, const WinogradWeights& weights,
                              const Memory& memory, std::span<const Blocks::Block> blocks,
                              std::uintptr_t output, Scratch& scratch);

}  // namespace npu::cpu
