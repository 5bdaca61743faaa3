#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/devices/cuda/kernels/tiles.h"
#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/devices/cuda/plan/layout.h"

namespace npu::cuda {

/// What a byte of a row stands for: its weight multiplies (byte − zero) × factor.
struct ByteMeaning {
  int weight = 0;  ///< The index among an output channel's weights.
  int factor = 0;  ///< 0 for a byte that only fills a chunk.
  int zero = 0;
};

struct PackedWeights {
  std::vector<std::int8_t> digits;   ///< In the order of TileArguments::weights.
  std::vector<std::int64_t> excess;  ///< By channel, what the zeros add to its sum.
};

/// Packs weights, given by channel, for the tensor cores. The meanings must fill whole steps, and a
/// weight times a factor must fit as many signed bytes as there are planes.
PackedWeights pack_weights(std::span<const std::int16_t> weights, int channels,
                           std::span<const ByteMeaning> meanings, int planes);

/// How the tensor cores read a convolution's windows.
struct Chunks {
  /// Launches that first copy the inputs which cannot be read in place.
  std::vector<Launch> unfoldings;
  std::vector<Chunk> chunks;  ///< Padded to whole steps.
  std::vector<ByteMeaning> meanings;
  /// The window over what is read. It is 1 × 1 where the convolution's windows were unfolded.
  Window down;
  Window right;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Empty, with the layout unchanged, for a convolution that the tensor cores cannot run.
std::optional<Chunks> list_chunks(Layout& layout, const Layer& layer,
                                  const Convolution& convolution);

}  // namespace npu::cuda
