#include "compiler/fuse/rules/windows.h"

#include <algorithm>

#include "runtime/format/validate.h"

namespace npu {

Shape as_picture(const Shape& shape) {
  require_for_device(shape.size() == 3 || shape.size() == 4, "it has more than two spatial axes");
  return {shape[0], shape.size() == 3 ? 1 : shape[2], shape.back(), shape[1]};
}

std::array<int, 2> for_both_axes(const Shape& values, int fallback) {
  const auto narrowed = [](std::int64_t value) {
    return static_cast<int>(std::clamp<std::int64_t>(value, -1, kMaxWindow + 1));
  };
  return {values.size() < 2 ? fallback : narrowed(values[0]),
          values.empty() ? fallback : narrowed(values.back())};
}

void require_supported(const Window& window) {
  require_for_device(std::min(window.pad_before, window.pad_after) >= 0 &&
                         std::max({window.size, window.stride, window.dilation, window.pad_before,
                                   window.pad_after}) <= kMaxWindow,
                     "its window or its padding is negative or beyond 4096");
}

std::array<Window, 2> read_windows(const Node& node, const Shape& kernel, const Shape& input,
                                   const Shape& output, std::array<int, 2> added) {
  const std::string mode = node.text("auto_pad", "NOTSET");
  Shape pads = mode == "VALID" ? Shape{} : node.integers("pads");
  pads.resize(pads.size() / 2);
  std::array<Window, 2> windows;
  for (int axis = 0; axis < 2; ++axis) {
    Window& window = windows[axis];
    window = {for_both_axes(kernel, 1)[axis], for_both_axes(node.integers("strides"), 1)[axis],
              for_both_axes(node.integers("dilations"), 1)[axis],
              for_both_axes(pads, 0)[axis] + added[axis]};
    const auto needed = static_cast<int>((output[axis + 1] - 1) * window.stride + window.extent() -
                                         input[axis + 1]);
    if (mode == "SAME_UPPER") window.pad_before = std::max(needed, 0) / 2;
    if (mode == "SAME_LOWER") window.pad_before = (std::max(needed, 0) + 1) / 2;
    window.pad_after = std::max(needed - window.pad_before, 0);
    require_supported(window);
    require_for_device(window.output_size(static_cast<int>(input[axis + 1])) == output[axis + 1],
                       "its output has an unexpected shape");
  }
  return windows;
}

}  // namespace npu
