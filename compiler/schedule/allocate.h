// Addresses for blocks of on-chip memory, by when they are live.
#pragma once

#include <cstdint>
#include <vector>

namespace npu::accelerator {

struct Block {
  std::int64_t bytes = 0;
  int first_step = 0;  ///< Steps count from 0 in each context.
  int last_step = 0;
  bool is_loaded = false;
  bool is_stored = false;
  std::int64_t address = 0;
};

/// Gives each block an address that no other has while it is live. So that transfers overlap with
/// computing, and where there is room, a stored block keeps its place longer, and a loaded one gets
/// a place that is free early, even in the context `before`. Returns whether all blocks fit.
bool allocate(std::vector<Block>& blocks, const std::vector<Block>& before, std::int64_t capacity);

}  // namespace npu::accelerator
