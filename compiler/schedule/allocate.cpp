// Addresses for blocks of on-chip memory, by when they are live.
#include "compiler/schedule/emit.h"

#include <algorithm>

namespace npu::accelerator {
namespace {

constexpr int kAllSteps = 1 << 20;

class Allocator {
 public:
  /// The earlier context's steps count back from -1.
  Allocator(const std::vector<Block>& before, std::int64_t capacity) : capacity_(capacity) {
    int steps = 0;
    for (const Block& block : before) steps = std::max(steps, block.last_step + 1);
    for (Block block : before) {
      block.first_step -= steps;
      block.last_step = block.is_stored ? -1 : block.last_step - steps;
      take(block);
    }
  }

  /// Puts the block in the lowest gap that is free from `lead` steps before it to `lag` after.
  bool place(Block& block, int lead, int lag) {
    Block held{block.bytes, block.first_step - lead, block.last_step + lag};
    for (const Block& other : taken_) {
      if (other.last_step < held.first_step || other.first_step > held.last_step) continue;
      if (other.address >= held.address + held.bytes) break;
      held.address = std::max(held.address, other.address + other.bytes);
    }
    if (held.address + held.bytes > capacity_) return false;
    block.address = held.address;
    take(held);
    return true;
  }

  bool place_early(Block& block) {
    for (const int lead : {kAllSteps, 32, 16, 8, 4, 2, 1, 0}) {
      if (place(block, lead, 0)) return true;
    }
    return false;
  }

 private:
  void take(const Block& block) {
    taken_.insert(std::ranges::upper_bound(taken_, block.address, {}, &Block::address), block);
  }

  std::int64_t capacity_;
  std::vector<Block> taken_;  ///< By address.
};

}  // namespace

bool allocate(std::vector<Block>& blocks, const std::vector<Block>& before, std::int64_t capacity) {
  std::vector<Block*> by_size;
  by_size.reserve(blocks.size());
  for (Block& block : blocks) by_size.push_back(&block);
  std::ranges::stable_sort(by_size, std::greater{}, &Block::bytes);

  // Loaded blocks are placed last: at first all of them, then only small ones, then none.
  for (const std::int64_t largest_late : {capacity, capacity / 8, std::int64_t{-1}}) {
    for (const int lag : {8, 2, 0}) {
      Allocator allocator(before, capacity);
      const auto is_late = [&](const Block& block) {
        return block.is_loaded && block.bytes <= largest_late;
      };
      if (std::ranges::all_of(by_size,
                              [&](Block* block) {
                                return is_late(*block) ||
                                       allocator.place(*block, 0, block->is_stored ? lag : 0);
                              }) &&
          std::ranges::all_of(blocks, [&](Block& block) {
            return !is_late(block) || allocator.place_early(block);
          })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace npu::accelerator
