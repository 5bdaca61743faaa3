// How long instructions take, as docs/accelerator.md defines it.
#pragma once

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// For a region of this size, without the instruction's start.
struct Work {
  std::int64_t array = 0;
  std::int64_t vector = 0;  ///< For the array's layers, the time that their results take to leave.

  [[nodiscard]] std::int64_t cycles() const { return array > vector ? array : vector; }
};

Work count_work(const Target& target, const Model& model, const Layer& layer, const Shape& size);

/// The time that a transfer has the bus for.
std::int64_t count_bus_cycles(const Target& target, std::int64_t bytes);

/// What a transfer moves. 0 for a computation.
std::int64_t count_moved_bytes(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
