#include "compiler/fuse/rules/windows.h"

#include <algorithm>

#include "runtime/format/validate.h"

namespace npu {
namespace {

void require_supported(const Window& window) {
  require_for_device(std::min(window.pad_before, window.pad_after) >= 0 &&
                         std::max({window.size, window.stride, window.dilation, window.pad_before,
                                   window.pad_after}) <= kMaxWindow,
                     "its window or its padding is negative or beyond 4096");
}

/// The padding before the rows and before the columns, as the node's attributes state it.
std::array<int, 2> leading_pads(const Node& node) {
  Shape pads = node.text("auto_pad", "NOTSET") == "VALID" ? Shape{} : node.integers("pads");
  pads.resize(pads.size() / 2);
  return for_both_axes(pads, 0);
}

}  // namespace

Shape as_nhwc(const Shape& shape) {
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

std::array<Window, 2> read_windows(const Node& node, const Shape& kernel, const Shape& input,
                                   const Shape& output, std::array<int, 2> added) {
  const std::string mode = node.text("auto_pad", "NOTSET");
  std::array<Window, 2> windows;
  for (int axis = 0; axis < 2; ++axis) {
    Window& window = windows[axis];
    window = {for_both_axes(kernel, 1)[axis], for_both_axes(node.integers("strides"), 1)[axis],
              for_both_axes(node.integers("dilations"), 1)[axis],
              leading_pads(node)[axis] + added[axis]};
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

// Output o sums input i times weight k, where o + padding = i × stride + k × dilation. Cell c holds
// the outputs whose left side is c × stride + phase, and these read the inputs up to c.
TransposedAxis::TransposedAxis(const Node& node, int axis, std::int64_t kernel, std::int64_t input,
                               std::int64_t output)
    : stride(for_both_axes(node.integers("strides"), 1)[axis]),
      kernel_(kernel),
      dilation_(for_both_axes(node.integers("dilations"), 1)[axis]) {
  const std::int64_t extent = (kernel - 1) * dilation_;
  const std::string mode = node.text("auto_pad", "NOTSET");
  std::int64_t padding = leading_pads(node)[axis];
  if (mode.starts_with("SAME") || node.attribute("output_shape") != nullptr) {
    const std::int64_t full =
        (input - 1) * stride + for_both_axes(node.integers("output_padding"), 0)[axis] + extent + 1;
    const std::int64_t excess = std::max<std::int64_t>(full - output, 0);
    padding = mode == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
  }
  require_for_device(padding >= 0 && extent < 1 << 20, "its window or its padding is out of range");
  window.size = static_cast<int>(extent / stride + 1);
  const std::int64_t first = std::min<std::int64_t>(padding / stride, window.size - 1);
  const std::int64_t last = (output - 1 + padding) / stride;
  window.pad_before = static_cast<int>(window.size - 1 - first);
  window.pad_after = static_cast<int>(std::max<std::int64_t>(last + 1 - input, 0));
  require_supported(window);
  cells = window.output_size(static_cast<int>(input));
  skipped = padding - first * stride;
}

std::int64_t TransposedAxis::kernel_index(std::int64_t phase, std::int64_t tap) const {
  const std::int64_t offset = (window.size - 1 - tap) * stride + phase;
  return offset % dilation_ == 0 && offset / dilation_ < kernel_ ? offset / dilation_ : -1;
}

}  // namespace npu
