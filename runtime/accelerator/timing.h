// How long instructions take, as docs/accelerator.md defines it.
#pragma once

#include <algorithm>

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// The cycles that computing a region takes, without the instruction's start-up.
struct Work {
  std::int64_t array = 0;
  std::int64_t vector = 0;  ///< For the array's layers, the time that their results take to leave.

  [[nodiscard]] std::int64_t cycles() const { return std::max(array, vector); }
};

Work count_work(const Target& target, const Model& model, const Layer& layer, const Shape& size);

/// The cycles for which a transfer occupies the bus.
std::int64_t count_bus_cycles(const Target& target, std::int64_t bytes);

/// The bytes that a transfer moves. 0 for a computation.
std::int64_t count_moved_bytes(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
