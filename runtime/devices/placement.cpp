#include "runtime/devices/placement.h"

#include <algorithm>
#include <limits>

namespace npu {
namespace {

constexpr int kForever = std::numeric_limits<int>::max();

struct Block {
  int first_use = 0;
  int last_use = 0;
  std::int64_t size = 0;
  std::int64_t offset = 0;
};

std::vector<Block> find_lifetimes(const Model& model, std::span<const int> order) {
  std::vector<Block> blocks(model.tensors.size());
  int time = 0;
  const auto write = [&](int tensor) { blocks[tensor] = {time, time}; };
  auto layer = order.begin();
  for (const Segment& segment : model.segments) {
    for (const Upload& upload : segment.uploads) write(upload.view.tensor);
    for (const auto end = layer + segment.layers; layer != end; ++layer) {
      ++time;
      write(model.layers[*layer].output);
      for (const int tensor : tensors_read(model.layers[*layer])) blocks[tensor].last_use = time;
    }
    for (const Download& download : segment.downloads) {
      for (const auto& piece : download.concatenation.pieces)
        blocks[piece.view.tensor].last_use = time;
    }
    ++time;
  }
  for (const int tensor : result_tensors(model)) blocks[tensor].last_use = kForever;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!model.tensors[i].constant.empty()) blocks[i] = {0, kForever};
  }
  return blocks;
}

/// Puts each block, largest first, in the lowest gap. Returns the size of the whole.
std::int64_t place(std::vector<Block>& blocks) {
  std::vector<Block*> waiting;
  waiting.reserve(blocks.size());
  for (Block& block : blocks) waiting.push_back(&block);
  std::ranges::stable_sort(waiting, std::greater{}, &Block::size);

  std::vector<const Block*> placed;  // By offset.
  std::int64_t total = 0;
  for (Block* block : waiting) {
    for (const Block* other : placed) {
      if (other->last_use < block->first_use || other->first_use > block->last_use) continue;
      if (other->offset >= block->offset + block->size) break;
      block->offset = std::max(block->offset, other->offset + other->size);
    }
    placed.insert(std::ranges::upper_bound(placed, block->offset, {}, &Block::offset), block);
    total = std::max(total, block->offset + block->size);
  }
  return total;
}

}  // namespace

Placement place_tensors(const Model& model, std::span<const int> order,
                        const std::function<std::int64_t(const Tensor&)>& room) {
  std::vector<Block> blocks = find_lifetimes(model, order);
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i].size = room(model.tensors[i]);
  Placement placement{.size = place(blocks)};
  for (const Block& block : blocks) placement.offsets.push_back(block.offset);
  return placement;
}

}  // namespace npu
