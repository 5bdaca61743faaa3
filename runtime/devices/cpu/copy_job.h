#pragma once

#include <optional>

#include "runtime/devices/cpu/instruction_set.h"

namespace npu::cpu {

/// Cuts a rearrangement into tasks along its output's first long axis.
class CopyJob {
 public:
  /// Gives nothing for another kind of layer, or where doubles would not be exact.
  static std::optional<CopyJob> plan(const Layer& layer, const Memory& memory,
                                     const InstructionSet& instructions);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const { return tasks_; }
  /// The elements of the output that a task writes.
  [[nodiscard]] Interval elements_of(int task) const {
    return {first_line(task) * line_size_, first_line(task + 1) * line_size_};
  }
  void run(int task, Scratch& scratch) const;

 private:
  [[nodiscard]] std::int64_t first_line(int task) const { return lines_ * task / tasks_; }

  Memory memory_;
  const InstructionSet* instructions_ = nullptr;
  std::vector<CopyPlan> pieces_;
  std::int64_t lines_ = 1;
  std::int64_t line_size_ = 1;
  int tasks_ = 1;
};

}  // namespace npu::cpu
