#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

}  // namespace npu::cuda
