#include "runtime/preprocess/resize.h"

#include <algorithm>

#include "runtime/support/rounding.h"

namespace npu {
namespace {

template <typename Read>
void resize_samples(const std::uint8_t* data, const Tap& row, const Columns& columns,
                    std::uint8_t* __restrict samples, const Read& read) {
  const std::uint8_t* upper = data + row.first;
  const std::uint8_t* lower = data + row.second;
  const int weight = row.weight;
  for (const auto& [first, second, share] : columns.taps) {
    *samples++ = resized_sample(blend(read(upper + first), read(upper + second), share),
                                blend(read(lower + first), read(lower + second), share), weight);
  }
}

}  // namespace

Tap ResizeAxis::tap(int index) const {
  const double pixel = start + (index + 0.5) * size / resized;
  const int first = start >> shift;
  const int last = (start + size - 1) >> shift;
  const double sample = std::clamp<double>(pixel / (1 << shift) - 0.5, first, last);
  const std::int64_t fixed = (static_cast<std::int64_t>(sample * 2 * kResizeOne) + 1) / 2;
  const std::int64_t whole = fixed >> kResizeBits;
  return {whole * stride, std::min<std::int64_t>(whole + 1, last) * stride,
          static_cast<int>(fixed & (kResizeOne - 1))};
}

void Columns::assign(const ResizeAxis& axis, int first, int count) {
  constexpr std::ptrdiff_t kWindow = sizeof(Shuffle);
  constexpr int kMostWindows = 6;
  taps.resize(count);
  for (int x = 0; x < count; ++x) taps[x] = axis.tap(first + x);
  const auto tap = [&](int x) { return taps[std::min(x, count - 1)]; };
  std::ptrdiff_t widest = 0;
  for (int x = 0; x < count; x += kGroup)
    widest = std::max(widest, tap(x + kGroup - 1).second - tap(x).first);
  const std::ptrdiff_t needed = widest / kWindow + 1;
  const std::ptrdiff_t last_start = taps.back().second + 1 - needed * kWindow;
  windows = axis.stride > 0 && needed <= kMostWindows && last_start >= taps[0].first
                ? static_cast<int>(needed)
                : 0;
  groups.resize(windows == 0 ? 0 : round_up(count, 2 * kGroup) / kGroup);
  shuffles.resize(groups.size() * windows);
  for (Shuffle& shuffle : shuffles) shuffle.fill(128);
  for (int x = 0; x < kGroup * std::ssize(groups); ++x) {
    Group& group = groups[x / kGroup];
    if (x % kGroup == 0) group.start = std::min(tap(x).first, last_start);
    const auto pick = [&](std::size_t lane, std::ptrdiff_t offset, int weight) {
      const std::ptrdiff_t at = offset - group.start;
      shuffles[std::ptrdiff_t{x / kGroup} * windows + at / kWindow][2 * lane] =
          static_cast<std::uint8_t>(at % kWindow);
      group.weights[lane] = static_cast<std::int16_t>(weight);
    };
    const std::size_t lane = std::size_t{2} * (x % kGroup);
    pick(lane, tap(x).first, kResizeOne - tap(x).weight);
    pick(lane + 1, tap(x).second, tap(x).weight);
  }
}

void resize_row(const std::uint8_t* data, const Tap& row, const Columns& columns,
                std::uint8_t* __restrict samples) {
  resize_samples(data, row, columns, samples, [](const std::uint8_t* sample) { return *sample; });
}

void resize_deep_row(const std::uint8_t* data, int spare_bits, const Tap& row,
                     const Columns& columns, std::uint8_t* __restrict samples) {
  resize_samples(data, row, columns, samples, [&](const std::uint8_t* high) {
    return std::min((256 * high[0] + high[-1]) >> (8 - spare_bits), 255);
  });
}

}  // namespace npu
