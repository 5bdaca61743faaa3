// Emits a context's instructions without waits, and gives their blocks of memory addresses.
#pragma once

#include "compiler/schedule/context_plan.h"

namespace npu::accelerator {

struct Block {
  std::int64_t bytes = 0;
  int first_step = 0;  ///< Steps count from 0 in each context.
  int last_step = 0;
  bool is_loaded = false;
  bool is_stored = false;
  std::int64_t address = 0;
};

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

/// Gives each block an address that no other has while it is live. So that transfers overlap with
/// computing, and where there is room, a stored block keeps its place longer, and a loaded one gets
/// a place that is free early, even in the context `before`. Returns whether all blocks fit.
bool allocate(std::vector<Block>& blocks, const std::vector<Block>& before, std::int64_t capacity);

}  // namespace npu::accelerator
