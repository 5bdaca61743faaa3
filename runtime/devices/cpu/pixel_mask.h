// A mark for each pixel of a tensor.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "runtime/format/tensor.h"

namespace npu::cpu {

/// How many of a tensor's first axes number its pixels. The others are a pixel's channels.
inline int count_pixel_axes(const Shape& shape) {
  return std::min(static_cast<int>(shape.size()) - 1, 3);
}

inline std::int64_t count_pixels(const Shape& shape) {
  return count_elements(Shape(shape.begin(), shape.begin() + count_pixel_axes(shape)));
}

/// A byte for each pixel, which is 0 or 1.
using Marks = std::span<const std::uint8_t>;

/// The first of the marks from `first` that is `value`, or else `end`.
inline const std::uint8_t* find_mark(const std::uint8_t* first, const std::uint8_t* end,
                                     int value) {
  const void* found = first == end ? nullptr : std::memchr(first, value, end - first);
  return found == nullptr ? end : static_cast<const std::uint8_t*>(found);
}

inline bool has_mark(Marks marks) {
  const std::uint8_t* end = marks.data() + marks.size();
  return find_mark(marks.data(), end, 1) != end;
}

inline std::int64_t count_marks(Marks marks) {
  // Sums of bytes are the fastest in vectors.
  constexpr std::size_t kRun = 192;
  std::int64_t count = 0;
  for (; !marks.empty(); marks = marks.subspan(std::min(kRun, marks.size()))) {
    std::uint8_t sum = 0;
    for (const std::uint8_t mark : marks.first(std::min(kRun, marks.size()))) sum += mark;
    count += sum;
  }
  return count;
}

inline void add_marks(const std::uint8_t* __restrict source, std::int64_t count,
                      std::uint8_t* __restrict target) {
  for (std::int64_t i = 0; i < count; ++i) target[i] |= source[i];
}

/// A tensor's pixels as lines: the rows of its maps, one map after the other.
struct MapLines {
  std::int64_t width = 1;
  std::int64_t height = 1;
  std::int64_t count = 1;

  explicit MapLines(const Shape& shape) {
    const int axes = count_pixel_axes(shape);
    if (axes > 0) width = shape[axes - 1];
    if (axes > 1) height = shape[axes - 2];
    count = count_pixels(shape) / width;
  }
};

/// Which of a tensor's pixels a frame has changed.
struct PixelChanges {
  std::int64_t count = 0;
  std::vector<std::uint8_t> marks;  ///< They mean nothing where none or all have changed.

  [[nodiscard]] bool is_full() const { return count == std::ssize(marks); }
};

}  // namespace npu::cpu
