// The second argument of each layer's kernel.
#pragma once

#include "runtime/devices/cuda/kernels/epilogue.h"
#include "runtime/devices/cuda/kernels/operand.h"
#include "runtime/format/layer.h"

namespace npu::cuda {

/// A thread for each quad of each row.
struct Quads {
  Divisor in_row;
  std::uint32_t count = 0;
};

/// The rows of an output that is batch × height × width × channels.
struct Pixels {
  Divisor height;
  Divisor width;
};

/// The arguments of the arithmetic, table, gather and rearrange kernels.
struct ElementArguments {
  Quads quads;
  Operand first;
  Operand second;
  Operand output;
  Arithmetic arithmetic;  ///< Rearrange uses only its factor.
  Stored<std::uint16_t> entries;
};

/// What the kernels that slide over a picture have in common. It is all that max_pool and unfold
/// need.
struct WindowArguments {
  Quads quads;
  Pixels pixels;
  Operand input;
  Operand output;
  Window down;
  Window right;
  Divisor columns;  ///< The window's width.
};

struct ResampleArguments {
  struct Filter {
    int count = 0;
    Stored<std::int32_t> indices;
    Stored<std::int32_t> weights;
  };
  WindowArguments window;
  Filter down;
  Filter right;
  Factor factor;
};

/// For convolutions that do not use the tensor cores.
struct DirectArguments {
  WindowArguments window;
  Stored<Operand> inputs;
  int input_count = 0;
  int groups = 1;
  Divisor group_outputs;
  Stored<std::int16_t> weights;  ///< By input, tap and its channel, whole quads of outputs.
  EpilogueArguments epilogue;
};

/// The side of the square of outputs that a warp computes.
inline constexpr int kProductSide = 16;

struct ProductArguments {
  Operand left;  ///< Both have an axis of size 1 in front.
  Operand right;
  Operand output;
  Divisor tiles_down;
  Divisor tiles_right;
  std::uint32_t tiles = 0;
  Factor factor;
};

/// Threads of a block that work on one item together. Both numbers are powers of two.
struct Teams {
  std::uint32_t items = 0;
  std::uint32_t size = 1;
  std::uint32_t stride = 1;  ///< The distance in threads between a team's members.
};

/// The input is 1 × rows × what is reduced × channels.
struct ReduceArguments {
  Teams teams;
  Operand input;
  Operand output;
  Reduce reduce;
};

struct SoftmaxArguments {
  Teams teams;
  Operand input;
  Operand output;
  Stored<std::int32_t> coarse;
  Stored<std::int32_t> fine;
  Factor factor;
};

struct NormalizationArguments {
  Teams teams;
  Operand input;
  Operand output;
  bool by_row = false;
  Divisor gain_count;
  Stored<std::int32_t> gains;
  Stored<std::int32_t> offsets;
  int shift = 0;
  std::int64_t epsilon = 0;
};

}  // namespace npu::cuda
