// The one instruction of the tensor cores that is used: 16 × 32 bytes by 32 × 8, added to 16 × 8
// sums, which wrap around. Lane 4g + t of the warp holds:
//
//   left    rows g, g + 8, g, g + 8       depths 4t.., 4t.., 16 + 4t.., 16 + 4t..
//   right   column g                      depths 4t.., 16 + 4t..
//   sums    rows g, g, g + 8, g + 8       columns 2t, 2t + 1, 2t, 2t + 1
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"

namespace npu::cuda {

using LeftFragment = std::array<std::uint32_t, 4>;
using RightFragment = std::array<std::uint32_t, 2>;
using SumFragment = std::array<int, 4>;

#define NPU_MULTIPLY(types)                                                             \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32." types                           \
               ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"   \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])             \
               : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), \
                 "r"(right[1]))

/// The right side's bytes are signed. All lanes of the warp must make the call.
template <bool LeftHasSign>
NPU_DEVICE void multiply(const LeftFragment& left, const RightFragment& right, SumFragment& sums) {
  if constexpr (LeftHasSign) {  // NOLINT(bugprone-branch-clone): it does not read the assembly
    NPU_MULTIPLY("s8.s8");
  } else {
    NPU_MULTIPLY("u8.s8");
  }
}

#undef NPU_MULTIPLY

struct Lane {
  NPU_DEVICE Lane()
      : warp(threadIdx.x / kWarpThreads),
        index(threadIdx.x % kWarpThreads),
        group(index / 4),
        member(index % 4) {}

  Index warp;
  Index index;
  Index group;   ///< g
  Index member;  ///< t
};

}  // namespace npu::cuda
