#pragma once

#include "runtime/accelerator/program.h"

namespace npu::sim {

/// A region of a layer as a small layer of its own, between tensors that are just its operands.
struct TileLayer {
  /// `parameters` are the bytes in on-chip memory.
  TileLayer(const Model& model, const Layer& whole, const accelerator::Region& region,
            const std::uint8_t* parameters);

  /// For each tensor but the last, which is the output: the operand that it is, and which part.
  std::vector<std::pair<int, View>> sources;
  std::vector<Tensor> tensors;
  Layer layer;
};

}  // namespace npu::sim
