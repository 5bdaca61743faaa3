#include "runtime/arithmetic/memory.h"

namespace npu {

void Scratch::reserve(const Layer& layer, const Shape& output_shape) {
  std::size_t longest = 0;
  if (!std::holds_alternative<Rearrange>(layer.operation)) {
    longest = output_shape.back();
  }
  for (const View& input : layer.inputs) longest = std::max<std::size_t>(longest, input.channels());
  if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
    longest = std::max(longest, static_cast<std::size_t>(count_channels(layer.inputs)) *
                                    convolution->rows.size * convolution->columns.size);
  }
  reserve(longest);
}

void Scratch::reserve(std::size_t length) {
  if (length <= first.size()) return;
  first.resize(length);
  second.resize(length);
  shorts.resize(length);
  sums.resize(length);
}

}  // namespace npu
