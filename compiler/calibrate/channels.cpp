#include "compiler/calibrate/channels.h"

#include <algorithm>
#include <array>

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

/// Sums in separate lanes, so that the compiler can vectorize the loop.
void add_run(const float* values, std::int64_t count, ChannelStatistics& channel) {
  constexpr int kLanes = 16;
  std::array<float, kLanes> lows{};
  std::array<float, kLanes> highs{};
  std::array<float, kLanes> squares{};
  const auto add = [&](int lane, float value) {
    lows[lane] = value < lows[lane] ? value : lows[lane];
    highs[lane] = value > highs[lane] ? value : highs[lane];
    squares[lane] += value * value;
  };
  for (; count >= kLanes; count -= kLanes, values += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) add(lane, values[lane]);
  }
  for (int lane = 0; lane < count; ++lane) add(lane, values[lane]);
  channel.low = std::min(channel.low, std::ranges::min(lows));
  channel.high = std::max(channel.high, std::ranges::max(highs));
  for (const float square : squares) channel.power += square;
}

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

std::vector<ChannelStatistics> measure_channels(const Tensor& tensor, const Array& value) {
  std::vector<ChannelStatistics> channels(tensor.shape.back());
  const std::int64_t run = channel_run(tensor);
  const float* next = value.as<float>().data();
  for (std::int64_t i = 0, runs = value.size() / run; i < runs; ++i, next += run) {
    add_run(next, run, channels[i % std::ssize(channels)]);
  }
  for (ChannelStatistics& channel : channels) channel.power /= static_cast<double>(tensor.rows());
  return channels;
}

}  // namespace npu
