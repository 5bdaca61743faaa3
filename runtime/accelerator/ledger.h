// Who wrote each byte of memory, what it holds, and who has read it.
#pragma once

#include <functional>
#include <map>

#include "runtime/accelerator/access.h"

namespace npu::accelerator {

/// The scheduler asks it which waits an instruction needs, and the machine whether it had them.
class Ledger {
 public:
  /// Is told of on-chip bytes when their data is done with: the instruction that began to write
  /// them, and each engine's last one that touched them.
  using Retire = std::function<void(std::int64_t bytes, const Counts& first, const Counts& last)>;

  /// Both must outlive it.
  Ledger(const Target& target, const Model& model, Retire retire = {});

  /// Enters the next instruction of its engine. Returns how many of each engine's must be done
  /// before it. Throws a Trap where it is out of range, or reads what has not been written.
  Counts enter(const Instruction& instruction);

  /// Whether all of it is in outside memory, or on its way there.
  [[nodiscard]] bool is_stored(int tensor) const { return stored_[tensor].missing == 0; }

  void retire_all();

 private:
  struct Entry {
    std::int64_t end = 0;
    std::uint64_t tag = 0;
    std::int64_t channels = 0;  ///< That have been written, where some are missing.
    bool is_whole = false;
    Counts first_writer{};
    Counts writers{};
    Counts users{};  ///< Writers and readers.
  };
  using Entries = std::map<std::int64_t, Entry>;

  struct Stored {
    std::int64_t missing = 0;  ///< Elements.
    int last_store = 0;
  };

  Entries::iterator split_at(std::int64_t address);
  void read(const Access& access, int engine, Counts& needed);
  void write(const Access& access, int engine, Counts& needed);
  void enter_outside(const Instruction& instruction, Counts& needed);

  const Target& target_;
  const Model& model_;
  Retire retire_;
  Entries entries_;  ///< By address. They cover the on-chip memory.
  std::vector<Stored> stored_;
  Counts entered_{};
};

}  // namespace npu::accelerator
