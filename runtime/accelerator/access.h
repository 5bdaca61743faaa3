// The on-chip memory that an instruction touches.
#pragma once

#include <stdexcept>

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

/// What the machine stops at. It goes on a sentence that starts with the instruction.
class Trap : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Access {
  Interval bytes;
  /// Stands for what those bytes hold, and where. A reader must find its own.
  std::uint64_t tag = 0;
  bool writes = false;
  /// Of a write of only some channels of its rows, which come in order: those before, its own, and
  /// those still to come.
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
  std::int64_t missing_channels = 0;
};

/// Its reads, and then its writes. Throws a Trap for one that is out of range.
std::vector<Access> list_accesses(const Target& target, const Model& model,
                                  const Instruction& instruction);

/// The elements that a transfer moves.
std::optional<View> transferred_view(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
