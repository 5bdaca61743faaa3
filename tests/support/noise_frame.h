#pragma once

#include <algorithm>
#include <deque>

#include "runtime/preprocess/frame.h"
#include "runtime/support/random.h"
#include "tests/support/guarded.h"

namespace npu::test {

inline int pick(Random& random, int least, int most) {
  return least + static_cast<int>(random.below(most - least + 1));
}

/// A frame of noise in one of a camera's layouts, with nothing around its planes.
inline Frame noise_frame(Random& random, std::deque<GuardedBytes>& planes) {
  const int width = 2 * pick(random, 1, 150);
  const int height = 2 * pick(random, 1, 20);
  const auto plane = [&](int bytes, int shift) {
    const int stride = bytes * (width >> shift);
    const auto size = static_cast<std::size_t>(stride) * (height >> shift);
    const auto samples = planes.emplace_back(size, pick(random, 0, 3) > 0).bytes();
    for (std::uint8_t& sample : samples) sample = std::clamp(pick(random, -60, 315), 0, 255);
    return Component{samples.data(), bytes, stride, shift, shift};
  };
  const auto moved = [](Component component, int bytes) {
    component.data += bytes;
    return component;
  };
  const int layout = pick(random, 0, 5);
  const Component first = plane(std::array{1, 1, 2, 3, 4, 1}[layout], 0);
  const Component both = plane(2, 1);
  const Component pairs{first.data, 4, first.row_stride, 1, 0};
  const std::array<std::array<Component, 3>, 6> layouts = {
      {{first, plane(1, 1), plane(1, 1)},
       {first, both, moved(both, 1)},
       {first, moved(pairs, 1), moved(pairs, 3)},
       {moved(first, 2), moved(first, 1), first},
       {moved(first, 1), moved(first, 2), moved(first, 3)},
       {first}}};
  const ColorModel colored = layout < 3 ? ColorModel::kYuv : ColorModel::kRgb;
  return {layout < 5 ? colored : ColorModel::kGray,
          layouts[layout],
          {0, 0, width, height},
          {.full_range = pick(random, 0, 1) == 1}};
}

}  // namespace npu::test
