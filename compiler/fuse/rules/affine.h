#pragma once

#include <vector>

#include "compiler/fuse/builder.h"

namespace npu {

/// x × gain + offset, for each channel.
struct Affine {
  std::vector<double> gain;
  std::vector<double> offset;

  explicit Affine(std::int64_t channels) : gain(channels, 1), offset(channels, 0) {}

  /// Folds in a following BatchNormalization, or arithmetic with a constant.
  void append(const Builder& builder, const Node& node);
  /// These fold in a product or a sum with the node's constant `input`, if it has that input.
  void multiply(const Builder& builder, const Node& node, std::size_t input);
  void add(const Builder& builder, const Node& node, std::size_t input);
};

}  // namespace npu
