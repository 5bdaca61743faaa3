// The accelerator's engines, running side by side.
#pragma once

#include "runtime/accelerator/clocks.h"
#include "runtime/accelerator/scoreboard.h"

namespace npu::accelerator {

/// One frame's run of a checked program. It keeps time and traps, and leaves the data to a caller.
class Machine {
 public:
  using Perform = std::function<void(const Instruction&)>;

  /// The model and the program must outlive the machine.
  Machine(const Model& model, const Program& program, Scoreboard::Retire retire = {});

  /// Runs the contexts of the next `layers` layers until every engine is idle. `perform` is given
  /// each instruction as it starts, and may be empty. Throws an Error at a trap.
  void run(int layers, const Perform& perform);

  /// Runs every segment without data, and then retires all memory.
  void run_dry();

  [[nodiscard]] std::int64_t cycles() const { return cycles_; }
  /// The start and end cycle of each instruction that has been run.
  [[nodiscard]] const std::vector<Interval>& times() const { return times_; }
  /// The index in the program of an engine's nth instruction, from 1.
  [[nodiscard]] int index_of(int engine, int count) const { return queues_[engine][count - 1]; }

 private:
  [[nodiscard]] std::optional<std::int64_t> ready_time(int engine, int end) const;
  void start(int engine, std::int64_t time, const Perform& perform);
  void check_finished(int end) const;
  [[noreturn]] void trap(int index, const std::string& what) const;

  const Model& model_;
  const Program& program_;
  Scoreboard scoreboard_;
  VectorClocks clocks_;
  std::array<std::vector<int>, kEngines> queues_;
  Counts started_{};
  std::vector<Interval> times_;
  std::int64_t segment_start_ = 0;
  std::int64_t bus_free_ = 0;
  std::int64_t cycles_ = 0;
  int contexts_run_ = 0;
  int layers_run_ = 0;
  int instructions_run_ = 0;
};

}  // namespace npu::accelerator
