#pragma once

#include <cstdint>
#include <vector>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// A wide convolution's weights, biases and factors, in the order in which its kernel reads them.
class WideWeights {
 public:
  WideWeights(const Layer& layer, std::span<const Tensor> tensors);

  /// The kernel's arguments. They have no addresses of tensors yet.
  [[nodiscard]] const WideLayer& arguments() const { return wide_; }

 private:
  void pack(const WideKernel& kernel);
  void pack_epilogue(const WideKernel& kernel);

  WideLayer wide_;
  AlignedBytes weights_;
  std::vector<std::int64_t> bias_;
  std::array<std::vector<double>, 4> factors_;
  std::vector<std::int32_t> gains_;
  std::vector<WidePiece> pieces_;
  std::vector<WidePiece> runs_;
};

/// Cuts a wide convolution into tasks for a vector kernel.
class WideConvolution {
 public:
  static bool takes(const Layer& layer);

  WideConvolution(const WideWeights& weights, const Memory& memory,
                  const InstructionSet& instructions, int threads);

  void reserve(Scratch& scratch) const;
  [[nodiscard]] int tasks() const { return static_cast<int>(divide_up(rows_, rows_per_task_)); }
  /// The elements of the output that a task writes.
  [[nodiscard]] Interval elements_of(int task) const {
    const std::int64_t length = wide_.memory.tensors[wide_.layer->output].shape.back();
    return {task * rows_per_task_ * length, std::min((task + 1) * rows_per_task_, rows_) * length};
  }
  void run(int task, Scratch& scratch) const;

 private:
  const InstructionSet* instructions_;
  WideLayer wide_;
  std::int64_t rows_;
  std::int64_t rows_per_task_;
};

}  // namespace npu::cpu
