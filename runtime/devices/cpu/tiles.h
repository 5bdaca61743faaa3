// What a vector kernel gets of a narrow or medium convolution.
//
// A tile is a few output pixels, a panel a few blocks of 16 output channels. A kernel keeps the
// sums of one tile and one panel in registers, and goes through the window in steps. A step is four
// bytes of one tap, or in a depthwise layer the panel's own channels of one tap.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

inline constexpr int kBlockChannels = 16;
inline constexpr int kStepBytes = 4;
inline constexpr int kMaxPanelChannels = 3 * kBlockChannels;

/// Kernels add this to a position on a curve, so that saturating at 16 bits clamps it from above.
inline constexpr int kPositionBase = kMaxInt16 + 1 - kCurvePositions;

/// How an instruction set multiplies the four bytes of a narrow step.
enum class Product : std::uint8_t {
  /// Unsigned by signed, straight into 32 bits.
  kWhole,
  /// Neighbours are first summed in 16 bits. A bundle is two steps that can be summed there too.
  kPairs,
  /// Signed by signed, with the products two apart first summed in 16 bits. In every 16 bytes of
  /// weights, of any kind of layer, the four first halves of steps come before the second ones.
  kHalves,
  /// Signed by signed, straight into 32 bits. A bundle is four steps that follow each other in
  /// memory. This also serves depthwise layers, by pair_taps(), and medium ones, by split_digits().
  /// The layers that are left are packed as for kHalves.
  kDots,
  /// As kDots, but a dense narrow layer takes unsigned inputs, and its bundles have the weights by
  /// half of the bundle, channel and eight inputs.
  kMatrices,
};

constexpr bool has_dots(Product product) {
  return product == Product::kDots || product == Product::kMatrices;
}

/// A medium input is two digits of this many bits, and so is a weight up to kMaxDigitWeight.
inline constexpr int kDigitBits = 7;
inline constexpr int kMaxDigitWeight = (1 << (2 * kDigitBits)) - 1;
inline constexpr int kDigitPlanes = 3;

/// Whether a depthwise block has the weights and biases of its even channels first. Those of the
/// odd ones follow, in the upper half of their step, so that neither kind of input has to be spread
/// out.
constexpr bool sorts_by_parity(Product product) {
  return product == Product::kWhole || product == Product::kPairs;
}

/// The lane of a channel where the second and the third quad of each block have changed places.
constexpr std::ptrdiff_t swap_quads(std::ptrdiff_t channel) {
  return channel - channel % kBlockChannels + channel % 4 + channel / 4 % 2 * 8 +
         channel / 8 % 2 * 4;
}

/// The part of the rescaling and the activation that all channels of a layer share.
struct Epilogue {
  Curve curve;
  bool is_medium = false;
  bool is_depthwise = false;
  bool is_3x3 = false;
  bool is_in_digits = false;
  bool bends = false;        ///< Whether the curve is more than its ramp.
  bool shifts_left = false;  ///< Whether any channel's shift is negative.
  int bits = 8;
  int zero_point = 0;
  int residual_bits = 0;        ///< 0 without a residual.
  int residual_zero_point = 0;  ///< Halved for a 16-bit residual.
  int residual_multiplier = 0;
};

/// One input's steps: first those in bundles, then the single ones.
struct InputSteps {
  int element_size = 1;
  int bundles = 0;
  int singles = 0;
};

struct alignas(64) Panel {
  using ByChannel = std::array<std::int32_t, kMaxPanelChannels>;

  ByChannel bias{};  ///< With the inputs' zero points times the weights taken off, modulo 2^32.
  ByChannel left_shift{};
  ByChannel right_shift{};
  /// For each quad of channels its numbers twice, as packing two vectors of sums leaves them.
  using Packed = std::array<std::int16_t, std::size_t{2} * kMaxPanelChannels>;
  Packed multiplier{};
  Packed gain{};
  /// Four bytes by step and channel. They are four narrow weights, two medium ones (for an 8-bit
  /// input, those of the first and the third byte), or in a depthwise layer one int16 and 0: see
  /// sorts_by_parity().
  const std::int8_t* weights = nullptr;
  std::span<const InputSteps> input_steps;
  /// The offset of each step's bytes from its input's address: in place, and in a patch.
  std::array<const std::int32_t*, 2> offsets{};
  int first_channel = 0;
  int channels = 0;
};

/// Steps of one input that follow each other in memory.
struct WindowPiece {
  int input;
  std::int32_t offset;
  int size;  ///< In bytes.
};

/// Gives one of a Scratch's buffers at least so many elements.
template <typename Buffer>
void grow(Buffer& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

inline std::uint8_t* next_cache_line(std::uint8_t* address) {
  return address + -reinterpret_cast<std::uintptr_t>(address) % kCacheLine;
}

struct Tiles {
  /// The rows of `addresses`.
  enum Operand : std::uint8_t { kOutput, kResidual, kFirstInput };

  int pixels = 0;  ///< The lists repeat the last one, up to a multiple of the kernels' tile_pixels.
  std::uint8_t* const* addresses = nullptr;  ///< By operand and pixel.
  std::ptrdiff_t stride = 0;                 ///< From one operand to the next.
  bool in_patches = false;
};

}  // namespace npu::cpu
