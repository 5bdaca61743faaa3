// The model as the scheduler sees it: tensors as stacks of lines, and layers as what lines need.
#pragma once

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

/// A line is a run of a tensor's memory: for a picture, one row of pixels.
struct TensorLines {
  int axis = 0;                ///< The first axis that is longer than 1.
  std::int64_t thickness = 1;  ///< Indices of that axis to a line.
  int count = 1;
  std::int64_t elements = 0;  ///< The elements of each line but the last.
  std::int64_t element_size = 1;
  std::int64_t all_elements = 0;
  int writer = -1;  ///< The layer that writes it, or -1 for an upload or a constant.
  int last_reader = -1;
  bool leaves = false;  ///< Whether the host reads it.

  [[nodiscard]] Interval elements_of(const Interval& lines) const;
  [[nodiscard]] std::int64_t bytes_of(const Interval& lines) const {
    return element_size * elements_of(lines).size();
  }
  [[nodiscard]] std::int64_t bytes() const { return element_size * all_elements; }
};

/// The lines of an operand's tensor that a layer needs, indexed by a count n of output lines.
struct OperandNeeds {
  int tensor = 0;
  std::vector<int> end;    ///< The first n output lines need the operand's lines up to end[n].
  std::vector<int> first;  ///< After n output lines, those before first[n] are no longer needed.
};

struct LayerNeeds {
  std::vector<OperandNeeds> operands;
  std::int64_t cycles = 0;
  std::int64_t parameter_bytes = 0;
  /// Where the layer runs whole, the channels whose parameters are loaded at a time.
  std::int64_t group_channels = 0;
  std::int64_t streaming_bytes = 0;  ///< Room for two groups of parameters, or for the only one.
};

struct Geometry {
  /// The model and the target must outlive the geometry.
  Geometry(const Model& source, const Target& chip);

  [[nodiscard]] const TensorLines& output_of(int layer) const {
    return tensors[model.layers[layer].output];
  }
  [[nodiscard]] Region region_of(int layer, const Interval& lines) const;
  /// Whether a context that ends before the layer `end` must store the tensor.
  [[nodiscard]] bool is_wanted_after(int tensor, int end) const {
    return tensors[tensor].leaves || tensors[tensor].last_reader >= end;
  }
  /// The cycles to move `bytes` in so many transfers, with the start of each.
  [[nodiscard]] std::int64_t transfer_cycles(std::int64_t bytes, std::int64_t transfers) const;

  const Model& model;
  const Target& target;
  std::vector<TensorLines> tensors;
  std::vector<LayerNeeds> layers;
};

/// Rounds a count of channels down to a multiple at which the layer is best cut.
std::int64_t round_channels_down(const Geometry& geometry, int layer, std::int64_t channels);

/// Blocks of on-chip memory start at multiples of this.
inline constexpr std::int64_t kBlockAlignment = 4;

}  // namespace npu::accelerator
