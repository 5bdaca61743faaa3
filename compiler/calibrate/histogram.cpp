#include "compiler/calibrate/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace npu {
namespace {

constexpr std::size_t kMostCounted = 1 << 17;
/// The largest values are those of the objects, and their errors all go one way.
constexpr double kClippingWeight = 32;
/// Bins go by this many top bits of a float. Those of several channels are coarser, to save memory.
constexpr int kBinBits = 16;
constexpr int kChannelBinBits = 13;
constexpr std::uint32_t kSignBin = 0x8000;
constexpr std::uint32_t kInfinityBin = 0x7F80;

/// A value at which to clip one side of a range, and the squared error that clipping there makes.
struct Cut {
  double limit;
  double error;
};

std::vector<Cut> list_cuts(std::span<const double> counts, double extreme) {
  std::vector<Cut> cuts = {{extreme, 0}};
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (std::uint32_t bin = kInfinityBin; bin-- > 0;) {
    const double limit = std::bit_cast<float>(bin << 16U);
    if (limit < extreme / 64) break;
    const double middle = std::min<double>(std::bit_cast<float>((bin << 16U) + 0x8000), extreme);
    count += counts[bin];
    sum += counts[bin] * middle;
    squares += counts[bin] * middle * middle;
    if (limit < extreme && bin % 2 == 0)
      cuts.push_back({limit, squares - 2 * limit * sum + limit * limit * count});
  }
  return cuts;
}

}  // namespace

void Histogram::add(std::span<const float> values, std::int64_t channels, std::int64_t run) {
  bits_ = channels == 1 ? kBinBits : kChannelBinBits;
  counts_.resize(channels << bits_);
  // A step with no small factor visits every row, column and channel.
  auto step = static_cast<std::int64_t>(std::max<std::size_t>(values.size() / kMostCounted, 1));
  while (step > 1 && std::gcd(step, 30 * channels) > 1) ++step;
  const unsigned shift = 32 - bits_;
  for (std::int64_t i = 0; i < std::ssize(values);) {
    std::uint32_t* counts = &counts_[(i / run % channels) << bits_];
    for (const std::int64_t end = (i / run + 1) * run; i < end; i += step)
      ++counts[std::bit_cast<std::uint32_t>(values[i]) >> shift];
  }
}

std::vector<double> Histogram::merge_channels(std::span<const float> gains) const {
  std::vector<double> merged(std::size_t{1} << kBinBits);
  const unsigned parts = 1U << (kBinBits - bits_);
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    if (counts_[i] == 0) continue;
    const auto first = static_cast<std::uint32_t>(i << (32 - bits_));
    // Zeros stay zeros, and what is not finite stays out.
    if (!std::isnormal(std::bit_cast<float>(first))) continue;
    for (std::uint32_t part = 0; part < parts; ++part) {
      const auto middle = std::bit_cast<float>(first + (part << 16U) + 0x8000);
      const float value = gains.empty() ? middle : middle * gains[i >> bits_];
      merged[std::bit_cast<std::uint32_t>(value) >> 16U] += 1.0 * counts_[i] / parts;
    }
  }
  return merged;
}

Range Histogram::least_error_range(int steps, const Range& extremes,
                                   std::span<const float> gains) const {
  if (counts_.empty() || (!gains.empty() && gains.size() << bits_ != counts_.size()))
    return extremes;
  const std::vector<double> counts = merge_channels(gains);
  // Zeros are exact at any step.
  double rounded = 0;
  for (std::uint32_t bin = 1; bin < kInfinityBin; ++bin)
    rounded += counts[bin] + counts[kSignBin + bin];

  const auto side = [&](std::uint32_t first, double extreme) {
    return extreme == 0 ? std::vector<Cut>{{0, 0}}
                        : list_cuts(std::span(counts).subspan(first, kSignBin), extreme);
  };
  const std::vector<Cut> highs = side(0, extremes.high);
  Range best = extremes;
  double least = HUGE_VAL;
  for (const Cut& low : side(kSignBin, -extremes.low)) {
    for (const Cut& high : highs) {
      const double step = (low.limit + high.limit) / steps;
      const double error = rounded * step * step / 12 + kClippingWeight * (low.error + high.error);
      if (error >= least) continue;
      least = error;
      best = {-low.limit, high.limit};
    }
  }
  return best;
}

}  // namespace npu
