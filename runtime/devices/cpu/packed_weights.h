#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// A narrow convolution's weights, in the order in which an instruction set's kernel reads them.
struct PackedWeights {
  struct Step {
    int input = 0;
    int tap = 0;
    int channel = 0;  ///< The first, within the input or its group.
    /// Which of the four channels count. A step whose pairs could saturate is made as two.
    unsigned lanes = 0b1111;
  };

  PackedWeights(const Layer& layer, std::span<const Tensor> tensors,
                const InstructionSet& instructions);

  Ending ending;
  std::vector<Step> steps;  ///< By input.
  std::vector<Panel> panels;
  AlignedBytes bytes;
};

}  // namespace npu::cpu
