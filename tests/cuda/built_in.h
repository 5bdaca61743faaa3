// What nvcc gives every kernel, for clang-tidy, which cannot read the headers of a newer CUDA.
#pragma once

#include <__clang_cuda_builtin_vars.h>

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __launch_bounds__(threads) __attribute__((launch_bounds(threads)))

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

template <typename T>
__device__ T __ldg(const T* address);
__device__ unsigned atomicAdd(unsigned* address, unsigned value);
__device__ void* malloc(unsigned long size);
__device__ void free(void* memory);
__device__ void* memcpy(void* target, const void* source, unsigned long size);
