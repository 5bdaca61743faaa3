#include "compiler/calibrate/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace npu {
namespace {

constexpr std::size_t kMostCounted = 1 << 17;
/// The largest values are those of the objects, and their errors all go one way.
constexpr double kClippingWeight = 32;
constexpr std::uint32_t kSignBin = 0x8000;
constexpr std::uint32_t kInfinityBin = 0x7F80;

/// A value at which to clip one side of a range, and the squared error that clipping there makes.
struct Cut {
  double limit;
  double error;
};

std::vector<Cut> list_cuts(std::span<const std::uint32_t> counts, double extreme) {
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

void Histogram::add(std::span<const float> values) {
  counts_.resize(std::size_t{2} * kSignBin);
  // As integers, floats of one sign are in the order of their size, and compare in vectors.
  constexpr std::int32_t kInfinity = 0x7F800000;
  std::int32_t highest = 0;
  std::int32_t lowest = 0;
  for (const float value : values) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const std::int32_t magnitude = (bits & 0x7FFFFFFF) < kInfinity ? bits & 0x7FFFFFFF : 0;
    highest = std::max(highest, magnitude & ~(bits >> 31));
    lowest = std::max(lowest, magnitude & (bits >> 31));
  }
  extremes_ = {std::min<double>(extremes_.low, -std::bit_cast<float>(lowest)),
               std::max<double>(extremes_.high, std::bit_cast<float>(highest))};
  // A step with no small factor visits every row, column and channel.
  std::size_t step = std::max<std::size_t>(values.size() / kMostCounted, 1);

  while (step > 1 && (step % 2 == 0 || step % 3 == 0 || step % 5 == 0)) ++step;
  for (std::size_t i = 0; i < values.size(); i += step)
    ++counts_[std::bit_cast<std::uint32_t>(values[i]) >> 16U];
}

Range Histogram::least_error_range(int steps) const {
  if (counts_.empty()) return extremes_;
  // Zeros are exact at any step.
  double rounded = 0;
  for (std::uint32_t bin = 1; bin < kInfinityBin; ++bin)
    rounded += counts_[bin] + counts_[kSignBin + bin];

  const auto side = [&](std::uint32_t first, double extreme) {
    return extreme == 0 ? std::vector<Cut>{{0, 0}}
                        : list_cuts(std::span(counts_).subspan(first, kSignBin), extreme);
  };
  const std::vector<Cut> highs = side(0, extremes_.high);
  Range best = extremes_;
  double least = HUGE_VAL;
  for (const Cut& low : side(kSignBin, -extremes_.low)) {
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
