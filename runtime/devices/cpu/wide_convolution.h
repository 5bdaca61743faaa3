#pragma once

#include <cstdint>
#include <vector>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// Packs a wide convolution, and cuts it into tasks for a vector kernel.
class WideConvolution {
 public:
  static bool takes(const Layer& layer);

  WideConvolution(const Layer& layer, const Memory& memory, const InstructionSet& instructions,
                  int threads);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const { return static_cast<int>(divide_up(rows_, rows_per_task_)); }
  void run(int task, Scratch& scratch) const;

 private:
  void pack(const WideKernel& kernel);

  const InstructionSet* instructions_;
  WideLayer wide_;
  std::int64_t rows_;
  std::int64_t rows_per_task_;
  AlignedBytes weights_;
  std::vector<std::int64_t> numbers_;
  std::vector<std::int32_t> gains_;
  std::vector<WidePiece> pieces_;
  std::vector<WidePiece> runs_;
};

}  // namespace npu::cpu
