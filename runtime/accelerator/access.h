// The on-chip memory that an instruction touches.
#pragma once

#include <stdexcept>

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

/// A fault that stops the machine. Its text completes a sentence that starts with the instruction.
class Trap : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Access {
  Interval bytes;
  /// A hash of what the bytes hold, and where. A read must find the tag that it expects.
  std::uint64_t tag = 0;
  bool writes = false;
  /// A write may cover only some channels of its rows, and such writes come in order. These count
  /// the channels written before it, by it, and after it.
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
  std::int64_t missing_channels = 0;
};

/// An instruction's reads, and then its writes. Throws a Trap for one that is out of range.
std::vector<Access> list_accesses(const Target& target, const Model& model,
                                  const Instruction& instruction);

/// The elements that a transfer moves.
std::optional<View> transferred_view(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
