// Runs one layer on its own, in tiles with halos, where no other way fits the memory.
#pragma once

#include "compiler/schedule/context_plan.h"

namespace npu::accelerator {

struct Tiling {
  /// Room for the largest tile of an operand, of the parameters or of the output, in that order.
  struct Slots {
    std::int64_t bytes = 0;
    int count = 1;  ///< 2 for double buffering: one is moved while the other is in use.
  };

  Shape size;
  bool channels_first = false;  ///< Whether all channels are done before the next pixels.
  std::vector<Slots> slots;
  Estimate estimate;
};

/// The fastest tiling found that fits the memory, or else the smallest.
Tiling choose_tiling(const Geometry& geometry, int layer);

/// The tiles, in the order in which they run.
std::vector<Region> list_tiles(const Shape& shape, const Tiling& tiling);

}  // namespace npu::accelerator
