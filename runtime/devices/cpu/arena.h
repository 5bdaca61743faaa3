#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format/model.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// Vector kernels may read this many bytes past the end of a tensor. They never write there.
inline constexpr int kReadSlack = 64;

/// The memory of a model's tensors, with the constants in it.
class Arena {
 public:
  /// `order` lists the layers as they run.
  Arena(const Model& model, std::span<const int> order);

  [[nodiscard]] std::span<std::uint8_t* const> addresses() const { return addresses_; }

 private:
  AlignedBytes bytes_;
  std::vector<std::uint8_t*> addresses_;
};

}  // namespace npu::cpu
