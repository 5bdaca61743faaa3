#include "runtime/devices/cpu/arena.h"

#include <algorithm>

#include "runtime/devices/placement.h"

namespace npu::cpu {

Arena::Arena(const Model& model, std::span<const int> order) {
  const Placement placement = place_tensors(model, order, [](const Tensor& tensor) {
    return round_up<std::int64_t>(tensor.size_in_bytes() + kReadSlack, kCacheLine);
  });
  bytes_ = AlignedBytes(placement.size);
  for (std::size_t i = 0; i < model.tensors.size(); ++i) {
    addresses_.push_back(bytes_.data() + placement.offsets[i]);
    std::ranges::copy(model.tensors[i].constant, addresses_.back());
  }
}

}  // namespace npu::cpu
