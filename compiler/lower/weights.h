// A convolution's weights as integers.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "compiler/fuse/network.h"

namespace npu {

enum class KernelKind : std::uint8_t { kNarrow, kMedium, kWide };

/// Below a wide kernel's largest weight, which is how a QDQ model tells the two kinds apart.
inline constexpr int kMaxMediumWeight = 32000;

int largest_weight(KernelKind kind);

/// What 1 of an input stands for in the kernel, by input channel of a group.
std::vector<float> list_input_scales(const Layer& layer, std::span<const Tensor> tensors,
                                     KernelKind kind);

/// Weights that multiply the inputs' integers, so that each input's scale is folded into them.
struct FoldedWeights {
  FoldedWeights(const Layer& layer, const LayerPlan& plan, std::span<const Tensor> tensors,
                KernelKind kernel_kind);

  KernelKind kind;
  std::int64_t depth;  ///< Weights for each output channel.
  std::vector<float> values;
  /// Whether a weight is the second of two that vector kernels sum in 16 bits.
  std::vector<bool> ends_pair;
  std::vector<float> input_scales;
  std::vector<int> input_reaches;  ///< Their largest integers, in a narrow or medium kernel.
  /// By channel, the node's channel that it stands for. Those of one have the same step and bias.
  std::vector<int> node_channels;

  [[nodiscard]] std::span<const float> channel(std::size_t index) const {
    return std::span(values).subspan(index * depth, depth);
  }
};

struct RoundedWeights {
  std::vector<std::int16_t> values;
  std::vector<double> steps;  ///< What 1 in the accumulator stands for, by channel.
  std::vector<double> bias;   ///< Still real.
  /// The mean square that rounding adds to the sums, where that was measured.
  double error = 0;
  KernelKind kind = KernelKind::kNarrow;

  [[nodiscard]] bool has_16_bits() const { return kind != KernelKind::kNarrow; }

  /// In steps, with no more digits than come back from a QDQ model's floats.
  [[nodiscard]] std::int64_t whole_bias(std::size_t channel) const;
};

/// The 8-bit weights of convolutions, by layer. One that is missing is rounded to the nearest.
using NarrowWeights = std::map<int, RoundedWeights>;

/// The finest steps at which the weights, the sums of their pairs and the accumulator all fit.
std::vector<double> choose_narrow_steps(const FoldedWeights& weights,
                                        const std::vector<float>& bias);

/// The nearest 8-bit integer that keeps the sum with `partner` within ±127.
int round_narrow(double value, int partner);

RoundedWeights round_to_nearest(const FoldedWeights& weights, const std::vector<float>& bias);

}  // namespace npu
