// Emits a context's instructions, which have no addresses and no waits yet.
#pragma once

#include "compiler/schedule/allocate.h"
#include "compiler/schedule/partition.h"

namespace npu::accelerator {

struct ContextCode {
  /// The blocks of on-chip memory, in the order in which they are first used.
  std::vector<Block> blocks;
  /// The instructions, in an order that would be right on one engine. Each address is still the
  /// index of a block, or kNoBlock.
  std::vector<Instruction> instructions;

  static constexpr std::int64_t kNoBlock = -1;
};

ContextCode emit_whole_layers(const Geometry& geometry, int first, int end);
ContextCode emit_bands(const Geometry& geometry, int first, int end, int bands);
ContextCode emit_tiles(const Geometry& geometry, int index, const Tiling& tiling);

}  // namespace npu::accelerator
