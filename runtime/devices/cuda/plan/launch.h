#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "runtime/devices/cuda/kernels/operand.h"
#include "runtime/support/rounding.h"

namespace npu::cuda {

/// A kernel's work on one frame.
struct Launch {
  template <typename Arguments>
  Launch(std::string name, const Arguments& given, std::int64_t threads, std::uint32_t groups = 1)
      : kernel(std::move(name)),
        arguments(sizeof given),
        blocks_x(static_cast<std::uint32_t>(divide_up<std::int64_t>(threads, kBlockThreads))),
        blocks_y(groups) {
    std::memcpy(arguments.data(), &given, sizeof given);
  }

  std::string kernel;
  std::vector<std::uint8_t> arguments;  ///< The bytes of the kernel's second argument.
  std::uint32_t blocks_x;
  std::uint32_t blocks_y;
};

/// CUDA's limit on the second axis of a grid.
inline constexpr int kMostBlocksY = 65535;

/// Gives a launch that suits a batch, which needs `warps` of each frame to keep the GPU busy.
using Step = std::function<Launch(int warps)>;

inline Step always(const Launch& launch) {
  return [launch](int /*warps*/) { return launch; };
}

}  // namespace npu::cuda
