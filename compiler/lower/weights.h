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

/// The real value of one input step as the kernel reads it, by input channel of a group.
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
  std::vector<int> input_maxima;  ///< The inputs' largest integers, in a narrow or medium kernel.
  /// The ONNX node's channel for each of the layer's. Channels of one share a step and a bias.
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

  /// The bias in steps, rounded to the digits that survive a QDQ model's floats.
  [[nodiscard]] std::int64_t whole_bias(std::size_t channel) const;
};

/// The 8-bit weights of convolutions, by layer. A missing layer's are rounded to the nearest.
using NarrowWeights = std::map<int, RoundedWeights>;

/// The finest steps at which the weights, the sums of their pairs and the accumulator all fit.
std::vector<double> choose_narrow_steps(const FoldedWeights& weights,
                                        const std::vector<float>& bias);

/// The nearest 8-bit integer that keeps the sum with `partner` within ±127.
int round_narrow(double value, int partner);

RoundedWeights round_to_nearest(const FoldedWeights& weights, const std::vector<float>& bias);

/// Recovers a QDQ model's integer weights, which folding has made real, and puts them in `rounded`.
/// A channel that joined inputs have moved off its grid stays as it was rounded. Returns whether
/// every channel was recovered.
bool keep_stated_weights(const FoldedWeights& weights, const LayerPlan& plan,
                         RoundedWeights& rounded);

}  // namespace npu
