#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/devices/cpu/instruction_set.h"

namespace npu::cpu {

/// Cuts any layer into tasks of some rows each, for the reference kernel as an instruction set has
/// compiled it.
class RowJob {
 public:
  RowJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions, int threads);

  void reserve(Scratch& scratch) const { scratch.reserve(layer(), shape_); }
  [[nodiscard]] int tasks() const;
  /// The elements of the output that a task writes.
  [[nodiscard]] Interval elements_of(int task) const {
    return {task * rows_per_task_ * shape_.back(),
            std::min((task + 1) * rows_per_task_, rows_) * shape_.back()};
  }
  void run(int task, Scratch& scratch) const;

 private:
  [[nodiscard]] const Layer& layer() const { return lengthened_ ? *lengthened_ : *original_; }
  void lengthen_rows();

  const Layer* original_;
  std::optional<Layer> lengthened_;
  Shape shape_;
  Memory memory_;
  const InstructionSet* instructions_;
  std::int64_t rows_ = 0;
  std::int64_t rows_per_task_ = 1;
  std::optional<std::array<std::uint8_t, 256>> byte_table_;
};

}  // namespace npu::cpu
