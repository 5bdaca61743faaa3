#pragma once

#include "runtime/format/tensor.h"

namespace npu {

/// Makes the tensor 32-bit fixed point, which hands floats to a head's decoder almost unchanged.
inline void make_exact(Tensor& tensor) {
  tensor.bits = 32;
  tensor.scale = 0x1p-20F;
  tensor.zero_point = 1 << 30;
}

}  // namespace npu
