// How much of the difference between two pictures is the camera's noise.
#pragma once

#include <array>

#include "runtime/devices/cpu/kernels/changes.h"

namespace npu::cpu {

/// The squared distance that noise alone gives a quiet group of pixels, or 0 in a small picture.
///
/// It compares the differences in the two halves of some groups, so a change of light counts for
/// nothing. It takes the lower quartile, so what moves counts for nothing either.
template <typename T>
std::int64_t measure_noise(const T* fresh, const T* held, const MapLines& lines, int channels) {
  constexpr int kPoints = 16;  // Along each side.
  constexpr int kShift = sizeof(T) == 1 ? 0 : kUncomparedBits;
  if (lines.width < std::int64_t{4} * kGroupPixels) return 0;
  const std::ptrdiff_t half = std::ptrdiff_t{kGroupPixels / 2} * channels;
  std::array<std::int64_t, std::size_t{kPoints} * kPoints> distances{};
  std::size_t count = 0;
  for (std::int64_t point = 0; point < std::ssize(distances); ++point) {
    const std::int64_t y = (2 * (point / kPoints) + 1) * lines.count / kPoints / 2;
    const std::int64_t x = point % kPoints * (lines.width - kGroupPixels) / (kPoints - 1);
    const std::int64_t first = (y * lines.width + x) * channels;
    // A letterbox's bars have no noise, and say nothing of the rest.
    if (std::equal(fresh + first + channels, fresh + first + 2 * half, fresh + first)) continue;
    const auto change = [&](std::int64_t i) { return (fresh[i] >> kShift) - (held[i] >> kShift); };
    for (std::int64_t i = first; i < first + half; ++i) {
      const std::int64_t difference = change(i) - change(i + half);
      distances[count] += difference * difference;
    }
    ++count;
  }
  if (count < distances.size() / 4) return 0;
  const std::span seen(distances.data(), count);
  std::ranges::nth_element(seen, seen.begin() + std::ssize(seen) / 4);
  return seen[count / 4];
}

}  // namespace npu::cpu
