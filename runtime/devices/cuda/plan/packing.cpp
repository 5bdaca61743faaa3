#include "runtime/devices/cuda/plan/packing.h"

#include "runtime/devices/cuda/kernels/tiles.h"
#include "runtime/support/rounding.h"

namespace npu::cuda {

PackedWeights pack_weights(std::span<const std::int16_t> weights, int channels,
                           std::span<const ByteMeaning> meanings, int planes) {
  constexpr std::size_t kStepBytes = std::size_t{kStepChunks} * kChunkBytes;
  constexpr std::size_t kHalfBytes = std::size_t{kWarpThreads} * kChunkBytes;
  const std::size_t depth = weights.size() / channels;
  const std::size_t steps = meanings.size() / kStepBytes;
  const int columns = round_up(channels, kPanelChannels);
  PackedWeights packed{std::vector<std::int8_t>(meanings.size() * columns * planes),
                       std::vector<std::int64_t>(channels)};
  for (int column = 0; column < columns; ++column) {
    const int panel = column / kPanelChannels;
    const int half = column / 8 % 2;
    const int channel = panel * kPanelChannels + panel_channel(half, column % 8);
    if (channel >= channels) continue;
    for (std::size_t byte = 0; byte < meanings.size(); ++byte) {
      const ByteMeaning& meaning = meanings[byte];
      int weight = weights[channel * depth + meaning.weight] * meaning.factor;
      packed.excess[channel] += std::int64_t{weight} * meaning.zero;
      const std::size_t step = panel * steps + byte / kStepBytes;
      const std::size_t in_half = column % 8 * kStepBytes + byte % kStepBytes;
      for (int plane = 0; plane < planes; ++plane) {
        packed.digits[((step * planes + plane) * 2 + half) * kHalfBytes + in_half] =
            static_cast<std::int8_t>(take_digit(weight));
      }
    }
  }
  return packed;
}

}  // namespace npu::cuda
