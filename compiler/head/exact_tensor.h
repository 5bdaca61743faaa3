#pragma once

#include "runtime/format/tensor.h"

namespace npu {

/// Gives it 32 bits of fixed point, in which a head decodes floats as good as unchanged.
inline void make_exact(Tensor& tensor) {
  tensor.bits = 32;
  tensor.scale = 0x1p-20F;
  tensor.zero_point = 1 << 30;
}

}  // namespace npu
