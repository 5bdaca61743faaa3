#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format/model.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::cpu {

/// Vector kernels may read this many bytes past the end of a tensor. They never write there.
inline constexpr int kReadSlack = 64;

/// One block for all of a model's tensors, in which those that never live together share memory.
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
