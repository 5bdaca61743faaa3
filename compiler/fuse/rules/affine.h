#pragma once

#include <vector>

#include "compiler/fuse/builder.h"

namespace npu {

/// x × gain + offset, for each channel.
struct Affine {
  std::vector<double> gain;
  std::vector<double> offset;

  explicit Affine(std::int64_t channels) : gain(channels, 1), offset(channels, 0) {}

  /// Follows it by a BatchNormalization, or by arithmetic with a constant.
  void append(const Builder& builder, const Node& node);
  /// Follows it by multiplying with, or adding, a constant input of the node, if it has that.
  void multiply(const Builder& builder, const Node& node, std::size_t input);
  void add(const Builder& builder, const Node& node, std::size_t input);
};

}  // namespace npu
