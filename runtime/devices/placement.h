#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

/// One block for all of a model's tensors, in which those that never live together share memory.
struct Placement {
  std::int64_t size = 0;
  std::vector<std::int64_t> offsets{};
};

/// `order` lists the layers as they run. An offset is a sum of what `room` gives, so that aligns
/// it.
Placement place_tensors(const Model& model, std::span<const int> order,
                        const std::function<std::int64_t(const Tensor&)>& room);

}  // namespace npu
