#pragma once

#include "tests/cuda/emulator/memory.h"

namespace npu::emulator {

struct Grid {
  const Kernel* kernel;
  std::array<unsigned, 3> blocks;
  unsigned threads;  ///< Of a block: whole warps.
  std::vector<std::uint8_t> parameters;
};

/// Throws the first fault, with its instruction.
void run_grid(const Grid& grid, GlobalMemory& memory);

}  // namespace npu::emulator
