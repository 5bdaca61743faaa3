#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/tiles.h"
#include "runtime/devices/cpu/winograd.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// A matrix unit takes this many bytes of a window at once.
inline constexpr int kMatrixDepth = 64;
inline constexpr int kMostCopiedPixels = 48;

/// How much of a layer's output one packing of its weights is expected to serve.
enum class Usage : std::uint8_t { kFewPixels, kWholeMaps };

/// A narrow or medium convolution's weights, in the order in which a kernel reads them.
struct PackedWeights {
  /// What a panel points to.
  struct Storage {
    AlignedBytes weights;
    std::vector<InputSteps> input_steps;
    std::array<std::vector<std::int32_t>, 2> offsets;
  };

  PackedWeights(const Layer& layer, std::span<const Tensor> tensors, const VectorKernels& kernels,
                Usage usage);

  Epilogue epilogue;
  std::vector<Panel> panels;
  std::vector<Storage> storage;
  /// For VectorKernels::multiply_windows: the window in place, and in a patch. Else they are empty.
  std::array<std::vector<WindowPiece>, 2> pieces;
  int copied_size = 0;  ///< The bytes from one copied window to the next.
  std::unique_ptr<const WinogradWeights> winograd;  ///< For VectorKernels::convolve_blocks.
};

struct Step {
  int row = 0;
  int column = 0;
  int channel = 0;  ///< The step's first input channel. A step may run on into the next columns.
  /// The weights as Panel::weights has them, but never in the order of Product::kHalves.
  alignas(16) std::array<std::int8_t, std::size_t{kStepBytes} * kMaxPanelChannels> weights{};
};

/// Puts one input's steps of a dense narrow layer in the kernel's order, and returns how many
/// bundles lead them. A step whose products could overflow 16 bits is made as two.
int arrange_steps(Product product, std::vector<Step>& steps);

/// Makes bundles of two taps of a depthwise narrow layer, and returns how many. The first step of
/// each gets the weights of both, for inputs whose bytes have been interleaved: four vectors, of
/// the even and the odd ones of eight channels, and then of the other eight.
int pair_taps(std::vector<Step>& steps);

/// Writes a medium weight as three planes of a step: its high digit, its low one, and their
/// difference. As in Karatsuba's method, three products then do for four.
void split_digits(int weight, std::ptrdiff_t place, Step& step);

/// The steps in a bundle.
constexpr int bundle_size(Product product) {
  return product == Product::kPairs ? 2 : has_dots(product) ? 4 : 1;
}

}  // namespace npu::cpu
