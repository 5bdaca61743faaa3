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
  /// Launches that first copy the inputs which cannot be read in place.
  std::vector<Launch> unfoldings;
  std::vector<Chunk> chunks;  ///< Padded to whole steps.
  std::vector<ByteMeaning> meanings;
  /// The window over what is read. It is 1 × 1 where the convolution's windows were unfolded.
  Window down;
  Window right;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Empty, with the layout unchanged, for a convolution that the tensor cores cannot run.
std::optional<Chunks> list_chunks(Layout& layout, const Layer& layer,
                                  const Convolution& convolution);

}  // namespace npu::cuda
