// Compares fresh pixels with held ones, and takes over those that have changed enough.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/devices/focus.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// Distances leave out this many low bits of a 16-bit value.
inline constexpr int kUncomparedBits = 4;

/// Pixels of fewer bytes, as a picture's, may be compared in groups of this many.
inline constexpr int kGroupPixels = 16;

/// One row of a map.
struct ChangedLine {
  const std::uint8_t* fresh;
  std::uint8_t* held;
  /// They come in marking the fresh pixels, and go out marking those that were taken over.
  std::uint8_t* marks;
  std::uint8_t* stale;  ///< Is set for each fresh pixel to whether the held one still differs.
  int width;
  int bits;
  std::int64_t pixel_bytes;
  int group;  ///< 1, or kGroupPixels where all are fresh. A group has no `stale`.
  /// The most that a group's squared differences may sum to, and the same in the near region.
  std::int64_t limit;
  std::int64_t near_limit;
  /// A row of each of the Focus's regions.
  std::uint64_t near;
  std::uint64_t exact;
};

template <typename T>
std::int64_t squared_distance(const T* a, const T* b, std::int64_t count) {
  constexpr int kShift = sizeof(T) == 1 ? 0 : kUncomparedBits;
  constexpr std::int64_t kRun = 128;  // So many squares fit 32 bits.
  std::int64_t sum = 0;
  for (; count > 0; count -= kRun, a += kRun, b += kRun) {
    const auto length = static_cast<int>(std::min(count, kRun));
    int run = 0;
#pragma GCC unroll 1  // A loop that is unrolled first is not vectorized.
    for (int i = 0; i < length; ++i) {
      const auto difference = static_cast<std::int16_t>((a[i] >> kShift) - (b[i] >> kShift));
      run += difference * difference;
    }
    sum += run;
  }
  return sum;
}

inline bool differ(const std::uint8_t* a, const std::uint8_t* b, std::int64_t bytes) {
  std::uint64_t bits = 0;
  std::int64_t i = 0;
  for (; i + 8 <= bytes; i += 8) {
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    std::memcpy(&first, a + i, 8);
    std::memcpy(&second, b + i, 8);
    bits |= first ^ second;
  }
  for (; i < bytes; ++i) bits |= a[i] ^ b[i];
  return bits != 0;
}

/// `kBytes` is a whole group's size, or 0 where the compiler is not told it.
template <typename T, int kBytes>
void take_changes_of(const ChangedLine line) {
  const std::int64_t step = (std::int64_t{Region::kSide} << 32U) / line.width;
  const auto take = [&](int x, int pixels, std::int64_t bytes) {
    const std::uint8_t* fresh = line.fresh + x * line.pixel_bytes;
    std::uint8_t* held = line.held + x * line.pixel_bytes;
    // The pixel below has probably changed too, and is far away in memory.
    for (std::int64_t i = 0; i < bytes; i += kCacheLine)
      __builtin_prefetch(held + line.width * line.pixel_bytes + i);
    const std::uint64_t bit = std::uint64_t{1} << (((2 * std::int64_t{x} + pixels) * step) >> 33U);
    const bool has_changed =
        (line.exact & bit) != 0
            ? differ(fresh, held, bytes)
            : squared_distance(reinterpret_cast<const T*>(fresh), reinterpret_cast<const T*>(held),
                               bytes / sizeof(T)) >
                  ((line.near & bit) != 0 ? line.near_limit : line.limit);
    if (has_changed) std::memcpy(held, fresh, bytes);
    if (line.group == 1) line.stale[x] = has_changed || (line.exact & bit) != 0 ? 0 : 1;
    return static_cast<std::uint8_t>(has_changed);
  };
  const std::int64_t bytes = kBytes > 0 ? kBytes : line.group * line.pixel_bytes;
  if (line.group > 1) {
    int x = 0;
    for (; x + kGroupPixels <= line.width; x += kGroupPixels)
      std::memset(line.marks + x, take(x, kGroupPixels, bytes), kGroupPixels);
    if (const int rest = line.width - x; rest > 0)
      std::memset(line.marks + x, take(x, rest, rest * line.pixel_bytes), rest);
    return;
  }
  const std::uint8_t* end = line.marks + line.width;
  for (int x = 0; x < line.width;) {
    x = static_cast<int>(find_mark(line.marks + x, end, 1) - line.marks);
    for (; x < line.width && line.marks[x] != 0; ++x) line.marks[x] = take(x, 1, bytes);
  }
}

template <typename T>
void take_changes_by_size(const ChangedLine& line) {
  switch (line.group * line.pixel_bytes) {
    case 16:
      return take_changes_of<T, 16>(line);
    case 32:
      return take_changes_of<T, 32>(line);
    case 48:
      return take_changes_of<T, 48>(line);
    case 64:
      return take_changes_of<T, 64>(line);
    default:
      return take_changes_of<T, 0>(line);
  }
}

/// A tensor of 32 bits must be exact everywhere.
inline void take_changes(const ChangedLine& line) {
  line.bits == 8 ? take_changes_by_size<std::uint8_t>(line)
                 : take_changes_by_size<std::uint16_t>(line);
}

}  // namespace npu::cpu
