// A convolution as a matrix product whose left side is never built.
//
// A row is an output pixel, and its depth is a list of chunks, each 16 bytes of one input pixel. A
// warp takes 32 rows and some panels of 16 channels through it, four chunks a step. Lane 4g + t
// holds chunk t of the rows g + 8i. Which byte meets which weight is all that matters to a sum, so
// the chunks go into the tensor cores as they are loaded, and the weights are packed to match.
#pragma once

#include "runtime/devices/cuda/kernels/arguments.h"
#include "runtime/devices/cuda/kernels/epilogue.h"

namespace npu::cuda {

inline constexpr int kTileRows = 32;
inline constexpr int kPanelChannels = 16;
inline constexpr int kMostPanels = 4;
inline constexpr int kStepChunks = 4;
/// A weight that is wider than a byte is three signed bytes, each with sums of its own.
inline constexpr int kWidePlanes = 3;

/// The channel of a panel that is `column` of its `half`. A lane has the sums of the columns 2t and
/// 2t + 1 of both halves, which so are a quad.
constexpr int panel_channel(int half, int column) {
  return column / 2 * kQuad + 2 * half + column % 2;
}

/// Takes the lowest digit of base 256 off a number. Digits go from −128 to 127.
constexpr int take_digit(int& number) {
  const int digit = ((number + 128) & 255) - 128;
  number = (number - digit) >> 8;
  return digit;
}

struct alignas(kChunkBytes) Chunk {
  Place place;
  std::uint32_t start = 0;   ///< In bytes, for the window whose corner is the first pixel.
  std::uint32_t stride = 0;  ///< Bytes from pixel to pixel.
  int down = 0;              ///< In pixels from the window's corner, as `right` is.
  int right = 0;
  std::uint32_t padding = 0;  ///< Four bytes of zero points.
  /// The bits of a word's bytes that count as they are. Other bytes lose kDroppedBits.
  std::uint32_t kept = ~0U;
};

struct TileArguments {
  Stored<Chunk> chunks;
  Stored<std::int8_t> weights;  ///< By panel, step, plane, half and lane, a chunk's 16.
  std::uint32_t steps = 0;
  std::uint32_t panels = 0;
  std::uint32_t rows = 0;
  /// In a tile of one panel, 2^sharing_bits warps share the steps.
  std::uint32_t sharing_bits = 0;
  Pixels pixels;
  Window down;
  Window right;
  std::uint32_t input_height = 0;
  std::uint32_t input_width = 0;
  EpilogueArguments epilogue;
};

}  // namespace npu::cuda
