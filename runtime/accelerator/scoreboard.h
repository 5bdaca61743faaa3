// Who wrote each byte of memory, what it holds, and who has read it.
#pragma once

#include <functional>
#include <map>

#include "runtime/accelerator/access.h"

namespace npu::accelerator {

/// A scoreboard. It tells the scheduler which waits an instruction needs; the machine checks them.
class Scoreboard {
 public:
  /// Called when data in on-chip memory is no longer needed, with its size, the instruction that
  /// began to write it, and each engine's last instruction that touched it.
  using Retire = std::function<void(std::int64_t bytes, const Counts& first, const Counts& last)>;

  /// The target and the model must outlive the scoreboard.
  Scoreboard(const Target& target, const Model& model, Retire retire = {});

  /// Enters the next instruction of its engine. Returns how many of each engine's must be done
  /// before it. Throws a Trap where it is out of range, or reads what has not been written.
  Counts enter(const Instruction& instruction);

  /// Whether the whole tensor is in outside memory, or on its way there.
  [[nodiscard]] bool is_stored(int tensor) const { return stored_[tensor].missing == 0; }

  void retire_all();

 private:
  struct Entry {
    std::int64_t end = 0;
    std::uint64_t tag = 0;
    std::int64_t channels = 0;  ///< How many have been written, while some are missing.
    bool is_whole = false;
    Counts first_writer{};
    Counts writers{};
    Counts users{};  ///< Writers and readers.
  };
  using Entries = std::map<std::int64_t, Entry>;

  struct Stored {
    std::int64_t missing = 0;  ///< Elements that are not stored yet.
    int last_store = 0;
  };

  Entries::iterator split_at(std::int64_t address);
  void read(const Access& access, int engine, Counts& needed);
  void write(const Access& access, int engine, Counts& needed);
  void enter_outside(const Instruction& instruction, Counts& needed);

  const Target& target_;
  const Model& model_;
  Retire retire_;
  Entries entries_;  ///< By address. They cover all on-chip memory.
  std::vector<Stored> stored_;
  Counts entered_{};
};

}  // namespace npu::accelerator
