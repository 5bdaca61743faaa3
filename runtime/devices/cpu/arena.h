#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <algorithm>
#include "runtime/devices/placement.h"
#include "runtime/format/model.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// Vector kernels may read this many bytes past the end of a tensor. They never write there.
inline constexpr int kReadSlack = 64;

/// The memory of a model's tensors, with the constants in it.
class Arena {
 public:
  /// `order` lists the layers as they run.
  Arena(const Model& model, std::span<const int> order) {
    const Placement placement = place_tensors(model, order, [](const Tensor& tensor) {
      return round_up<std::int64_t>(tensor.size_in_bytes() + kReadSlack, kCacheLine);
    });
    bytes_ = AlignedBytes(placement.size);
    for (std::size_t i = 0; i < model.tensors.size(); ++i) {
      addresses_.push_back(bytes_.data() + placement.offsets[i]);
      std::ranges::copy(model.tensors[i].constant, addresses_.back());
    }
  }

  [[nodiscard]] std::span<std::uint8_t* const> addresses() const { return addresses_; }

 private:
  AlignedBytes bytes_;
  std::vector<std::uint8_t*> addresses_;
};

}  // namespace npu::cpu
