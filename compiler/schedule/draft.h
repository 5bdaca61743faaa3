// A context's instructions, before its blocks have addresses and its instructions waits.
#pragma once

#include "compiler/schedule/allocate.h"
#include "compiler/schedule/partition.h"

namespace npu::accelerator {

struct Draft {
  /// In the order in which they are first used.
  std::vector<Block> blocks;
  /// In an order that would be right on one engine. Each address is still the index of a block,
  /// or kNoBlock.
  std::vector<Instruction> instructions;

  static constexpr std::int64_t kNoBlock = -1;
};

Draft draft_whole_layers(const Geometry& geometry, int first, int end);
Draft draft_bands(const Geometry& geometry, int first, int end, int bands);
Draft draft_tiles(const Geometry& geometry, int index, const Tiling& tiling);

}  // namespace npu::accelerator
