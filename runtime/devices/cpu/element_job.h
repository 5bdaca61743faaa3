#pragma once

#include <optional>

#include "runtime/devices/cpu/instruction_set.h"

namespace npu::cpu {

/// Cuts a sum or a product of two tensors into tasks of many rows each.
class ElementJob {
 public:
  /// Gives no plan for another kind of layer, or where doubles would not be exact.
  static std::optional<ElementPlan> plan(const Layer& layer, const Memory& memory);

  ElementJob(ElementPlan plan, const InstructionSet& instructions);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const;
  /// The elements of the output that a task writes.
  [[nodiscard]] Interval elements_of(int task) const;
  void run(int task, Scratch& scratch) const;

 private:
  [[nodiscard]] std::int64_t first_row(std::int64_t group) const;

  ElementPlan plan_;
  const InstructionSet* instructions_;
  int line_rows_;  ///< The size of the last axis but one.
  int group_rows_;
  std::int64_t groups_;
};

}  // namespace npu::cpu
