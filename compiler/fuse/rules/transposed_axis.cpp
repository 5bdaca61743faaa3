#include "compiler/fuse/rules/transposed_axis.h"

#include <algorithm>

#include "compiler/fuse/rules/windows.h"

namespace npu {

// Output o sums input i times weight k, where o + padding = i × stride + k × dilation. Cell c holds
// the outputs whose left side is c × stride + phase, and these read the inputs up to c.
TransposedAxis::TransposedAxis(const Node& node, int axis, std::int64_t kernel, std::int64_t input,
                               std::int64_t output)
    : stride(for_both_axes(node.integers("strides"), 1)[axis]),
      kernel_(kernel),
      dilation_(for_both_axes(node.integers("dilations"), 1)[axis]) {
  const std::int64_t reach = (kernel - 1) * dilation_;
  const std::string mode = node.text("auto_pad", "NOTSET");
  Shape pads = mode == "VALID" ? Shape{} : node.integers("pads");
  pads.resize(pads.size() / 2);
  std::int64_t padding = for_both_axes(pads, 0)[axis];
  if (mode.starts_with("SAME") || node.attribute("output_shape") != nullptr) {
    const std::int64_t full =
        (input - 1) * stride + for_both_axes(node.integers("output_padding"), 0)[axis] + reach + 1;
    const std::int64_t excess = std::max<std::int64_t>(full - output, 0);
    padding = mode == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
  }
  require_for_device(padding >= 0 && reach < 1 << 20, "its window or its padding is out of range");
  window.size = static_cast<int>(reach / stride + 1);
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
