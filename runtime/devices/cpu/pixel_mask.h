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

/// Marks, and how many they are.
struct PixelMask {
  std::vector<std::uint8_t> marks;
  std::int64_t count = 0;

  [[nodiscard]] bool is_full() const { return count == std::ssize(marks); }
  void recount() { count = count_marks(marks); }

  void fill(bool is_marked) {
    const std::int64_t wanted = is_marked ? std::ssize(marks) : 0;
    if (count != wanted) std::ranges::fill(marks, is_marked ? 1 : 0);
    count = wanted;
  }

  void add(const PixelMask& other) {
    if (other.count == 0 || is_full()) return;
    add_marks(other.marks.data(), std::ssize(marks), marks.data());
    recount();
  }
};

}  // namespace npu::cpu
