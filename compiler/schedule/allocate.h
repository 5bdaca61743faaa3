// Addresses for blocks of on-chip memory, by when they are live.
#pragma once

#include <cstdint>
#include <vector>

namespace npu::accelerator {

struct Block {
  std::int64_t bytes = 0;
  int first_step = 0;  ///< Of its context, from 0.
  int last_step = 0;
  bool is_loaded = false;
  bool is_stored = false;
  std::int64_t address = 0;
};

/// Gives each block an address that no other has while it is live. Where there is room, one that is
/// stored keeps its place longer, and one that is loaded gets a place that is free early, also of
/// the context `before`: that is what lets transfers overlap with computing. Returns whether all
/// fit.
bool allocate(std::vector<Block>& blocks, const std::vector<Block>& before, std::int64_t capacity);

}  // namespace npu::accelerator
