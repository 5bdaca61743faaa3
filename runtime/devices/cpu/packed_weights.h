#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// A narrow or medium convolution's weights, in the order in which a kernel reads them.
struct PackedWeights {
  /// What a panel points to.
  struct Storage {
    AlignedBytes weights;
    std::vector<InputSteps> input_steps;
    std::array<std::vector<std::int32_t>, 2> offsets;
  };

  PackedWeights(const Layer& layer, std::span<const Tensor> tensors, const VectorKernels& kernels);

  Epilogue epilogue;
  std::vector<Panel> panels;
  std::vector<Storage> storage;
};

}  // namespace npu::cpu
