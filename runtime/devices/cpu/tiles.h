// What a vector kernel gets of a narrow convolution.
//
// A tile is a few output pixels, a panel a few blocks of 16 output channels. A kernel keeps the
// sums of one tile and one panel in registers, and goes through the window in steps: four input
// channels of one tap, or in a depthwise layer the panel's own channels of one tap.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/arithmetic/fixed_point.h"

namespace npu::cpu {

inline constexpr int kBlockChannels = 16;
inline constexpr int kStepChannels = 4;
inline constexpr int kMaxPanelChannels = 3 * kBlockChannels;

/// Kernels add this to a position on a curve, so that saturating at 16 bits clamps it from above.
inline constexpr int kPositionBase = kMaxInt16 + 1 - kCurvePositions;

/// What all channels of a layer share after the sum.
struct Ending {
  Curve curve;
  int zero_point = 0;
  bool shifts_left = false;  ///< Whether any channel's shift is negative.
  bool has_residual = false;
  int residual_zero_point = 0;
  int residual_multiplier = 0;
};

struct alignas(64) Panel {
  using ByChannel = std::array<std::int32_t, kMaxPanelChannels>;

  ByChannel bias{};  ///< Less the inputs' zero points times the weights, modulo 2^32.
  ByChannel left_shift{};
  ByChannel right_shift{};
  /// For each quad of channels its numbers twice, as packing two vectors of sums leaves them.
  using Packed = std::array<std::int16_t, std::size_t{2} * kMaxPanelChannels>;
  Packed multiplier{};
  Packed gain{};
  /// Four bytes by step and channel: four weights or, in a depthwise layer, one as an int16 and 0.
  const std::int8_t* weights = nullptr;
  bool depthwise = false;
  int first_channel = 0;
  int channels = 0;
  int first_input_channel = 0;  ///< Of its group.
};

struct Tiles {
  int count = 0;
  /// By tile: for each input, then the residual, then the output, an address for each pixel.
  std::uint8_t* const* addresses = nullptr;
  std::span<const int> steps;             ///< How many each input has.
  const std::int32_t* offsets = nullptr;  ///< Of each step's bytes from its input's address.
};

}  // namespace npu::cpu
