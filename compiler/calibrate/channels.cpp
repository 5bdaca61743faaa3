#include "compiler/calibrate/channels.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace npu {
namespace {

void multiply_channels(const Tensor& tensor, Array& value, bool by_inverse) {
  const std::int64_t run = tensor.gains.empty() ? 0 : channel_run(tensor);
  if (run == 0) return;
  auto* next = reinterpret_cast<float*>(value.bytes.data());
  for (std::int64_t i = 0, runs = value.size() / run; i < runs; ++i, next += run) {
    const float gain = tensor.gains[i % std::ssize(tensor.gains)];
    const float factor = by_inverse ? 1 / gain : gain;
    for (std::int64_t k = 0; k < run; ++k) next[k] *= factor;
  }
}

/// Statistics in separate lanes, so that the compiler can vectorize their loop.
struct Lanes {
  explicit Lanes(std::int64_t count) : lows(count), highs(count), squares(count) {}

  void add(const float* __restrict values, std::int64_t count) {
    // As integers, floats of one sign are in the order of their size.
    constexpr std::int32_t kInfinity = 0x7F800000;
    std::int32_t* __restrict low = lows.data();
    std::int32_t* __restrict high = highs.data();
    float* __restrict square = squares.data();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto bits = std::bit_cast<std::int32_t>(values[i]);
      const std::int32_t magnitude = (bits & 0x7FFFFFFF) < kInfinity ? bits & 0x7FFFFFFF : 0;
      high[i] = std::max(high[i], magnitude & ~(bits >> 31));
      low[i] = std::max(low[i], magnitude & (bits >> 31));
      square[i] += values[i] * values[i];
    }
  }

  /// Empties a lane into a channel, whose power is still a sum.
  void move(std::int64_t lane, ChannelStatistics& channel) {
    channel.low = std::min(channel.low, -std::bit_cast<float>(std::exchange(lows[lane], 0)));
    channel.high = std::max(channel.high, std::bit_cast<float>(std::exchange(highs[lane], 0)));
    channel.power += std::exchange(squares[lane], 0.0F);
  }

  std::vector<std::int32_t> lows;
  std::vector<std::int32_t> highs;
  std::vector<float> squares;
};

}  // namespace

std::int64_t channel_run(const Tensor& tensor) {
  if (!tensor.value) return 0;
  std::int64_t run = 1;
  for (auto axis = tensor.value->axes.rbegin(); axis != tensor.value->axes.rend(); ++axis) {
    if (axis->size == tensor.shape.back() && axis->is_contiguous()) return run;
    run *= axis->size;
  }
  return 0;
}

void apply_gains(const Tensor& tensor, Array& value) {
  multiply_channels(tensor, value, false);
}

void remove_gains(const Tensor& tensor, Array& value) {
  multiply_channels(tensor, value, true);
}

std::vector<ChannelStatistics> measure_channels(std::span<const float> values,
                                                std::int64_t channels, std::int64_t run) {
  constexpr std::int64_t kRunLanes = 32;
  const std::int64_t size = std::ssize(values);
  std::vector<ChannelStatistics> all(channels);
  Lanes lanes(run == 1 ? channels : kRunLanes);
  if (run == 1) {
    for (std::int64_t first = 0; first < size; first += channels)
      lanes.add(&values[first], channels);
    for (std::int64_t i = 0; i < channels; ++i) lanes.move(i, all[i]);
  }
  for (std::int64_t first = 0; run > 1 && first < size; first += run) {
    for (std::int64_t i = 0; i < run; i += kRunLanes)
      lanes.add(&values[first + i], std::min(run - i, kRunLanes));
    for (std::int64_t i = 0; i < std::min(run, kRunLanes); ++i)
      lanes.move(i, all[first / run % channels]);
  }
  for (ChannelStatistics& channel : all)
    channel.power *= static_cast<float>(channels) / static_cast<float>(size);
  return all;
}

}  // namespace npu
