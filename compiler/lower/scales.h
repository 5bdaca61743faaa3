#pragma once

#include <set>
#include <vector>

#include "compiler/calibrate/calibrate.h"

namespace npu {

/// The tensors and layers that have 16 bits.
struct Widths {
  std::set<int> tensors;  ///< A tensor that shares a scale follows its source.
  std::set<int> layers;   ///< Convolutions that have wide weights even between 8-bit tensors.
  /// Convolutions that, when they are not narrow, may take the medium kernel.
  std::set<int> medium_layers;
  /// Tensors whose zero point, at 16 bits, is moved to suit the medium kernel.
  std::set<int> centered;

  static Widths all_wide(const Network& network);
};

/// The widths, with some layers and their tensors held at 8 or 16 bits. A tensor between two such
/// layers that differ has 16.
Widths pin_widths(const Network& network, const std::map<int, int>& layer_bits, Widths widths);

/// The network's tensors with their bits, scales, zero points and constants.
std::vector<Tensor> assign_scales(const Network& network, const std::vector<TensorRanges>& ranges,
                                  const Widths& widths);

/// Whether a convolution cannot take the narrow kernel.
bool is_wide(const Network& network, int layer, const Widths& widths);

/// A narrow convolution adds a residual in 16 bits, which bounds the ratio of their steps. This
/// widens the outputs' 8-bit ranges to keep to it.
void make_room_for_residuals(const Network& network, const Widths& widths,
                             std::vector<TensorRanges>& ranges);

}  // namespace npu
