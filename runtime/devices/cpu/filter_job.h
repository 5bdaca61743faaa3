#pragma once

#include <optional>

#include "runtime/devices/cpu/instruction_set.h"

namespace npu::cpu {

/// Cuts a max pool or a resampling into tasks of a picture's row each.
class FilterJob {
 public:
  /// Gives no plan for another kind of layer, or where two passes in 32 bits would give other
  /// bytes.
  static std::optional<FilterPlan> plan(const Layer& layer, const Memory& memory);

  FilterJob(FilterPlan plan, const InstructionSet& instructions)
      : plan_(std::move(plan)), instructions_(&instructions) {}

  void reserve(Scratch& scratch) const {
    scratch.reserve(plan_.span + shape()[2] * shape()[3] + std::size_t{2} * kFilterSlack);
  }
  [[nodiscard]] int tasks() const { return static_cast<int>(shape()[0] * shape()[1]); }
  /// The elements of the output that a task writes.
  [[nodiscard]] Interval elements_of(int task) const {
    return {task * shape()[2] * shape()[3], (task + 1) * shape()[2] * shape()[3]};
  }
  void run(int task, Scratch& scratch) const {
    instructions_->plain.filter_row(plan_, scratch, task);
  }

 private:
  [[nodiscard]] const Shape& shape() const { return plan_.memory.tensors[plan_.output].shape; }

  FilterPlan plan_;
  const InstructionSet* instructions_;
};

}  // namespace npu::cpu
