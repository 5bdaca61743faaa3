#pragma once

#include <optional>
#include <vector>

#include "runtime/devices/cuda/kernels/tiles.h"
#include "runtime/devices/cuda/plan/launch.h"
#include "runtime/devices/cuda/plan/layout.h"
#include "runtime/devices/cuda/plan/packing.h"

namespace npu::cuda {

/// How the tensor cores read a convolution's windows.
struct Chunks {
  /// These first copy the inputs that cannot be read where they lie.
  std::vector<Launch> unfoldings;
  std::vector<Chunk> chunks;  ///< Whole steps.
  std::vector<ByteMeaning> meanings;
  /// Over what is read, which is no longer the convolution's own where whole windows were copied.
  Window down;
  Window right;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Nothing, and the layout is as it was, where the convolution is not for the tensor cores.
std::optional<Chunks> list_chunks(Layout& layout, const Layer& layer,
                                  const Convolution& convolution);

}  // namespace npu::cuda
