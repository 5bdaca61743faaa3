// What the device computes. docs/arithmetic.md defines what the numbers mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/format/tensor.h"

namespace npu {

/// The real number mantissa / 2^shift.
struct Factor {
  int mantissa = 1;
  int shift = 0;

  bool operator==(const Factor&) const = default;
};

/// A sliding window along one axis.
struct Window {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  [[nodiscard]] int extent() const { return (size - 1) * dilation + 1; }
  /// The input index that a tap reads for an output index. Outside the input lies padding.
  [[nodiscard]] constexpr int source(int output, int tap) const {
    return output * stride + tap * dilation - pad_before;
  }
  [[nodiscard]] int output_size(int input_size) const {
    const int room = input_size + pad_before + pad_after - extent();
    return room < 0 ? 0 : room / stride + 1;
  }
};

/// An activation function, as a parabola on each of 16 equal segments of its domain, plus a ramp.
struct Curve {
  static constexpr int kSegments = 16;
  using Coefficients = std::array<std::int16_t, kSegments>;

  int origin = 0;  ///< The position of zero in the domain.
  Coefficients constant{};
  Coefficients linear{};
  Coefficients quadratic{};
  /// The slope of a ReLU that is added, so that the segments need cover only where the function
  /// bends.
  int ramp = 0;
  int ramp_start = 0;  ///< The position left of which the ramp is flat. Not above 0.
  int zoom = 0;        ///< The segments take the argument times 2^zoom, which makes them narrower.
};

/// For a convolution that sums in 32 bits. The arrays are by output channel.
template <typename Weight>
struct CurveKernel {
  std::vector<Weight> weights;  ///< By output channel, row, column, input channel of a group.
  std::vector<std::int32_t> bias;
  std::vector<std::int8_t> shift;
  std::vector<std::int16_t> multiplier;
  Curve curve;
  int residual_multiplier = 0;
  std::vector<std::int16_t> gains{};  ///< From the curve's values to output steps. May be empty.
};

/// A kernel whose tensors all have 8 bits.
using NarrowKernel = CurveKernel<std::int8_t>;
/// A kernel whose tensors have 8 or 16 bits. Of a 16-bit input it reads the upper 13.
using MediumKernel = CurveKernel<std::int16_t>;

/// For a convolution whose tensors have 8 or 16 bits, all of which count. It sums in 64 bits.
struct WideKernel {
  static constexpr int kSegments = 1024;

  std::vector<std::int16_t> weights;
  std::vector<std::int64_t> bias;
  std::vector<Factor> factors;
  int origin = 0;                   ///< The position of zero among the knots.
  std::vector<std::int32_t> knots;  ///< The activation function at the ends of the segments.
  Factor residual_factor;
  std::vector<std::int16_t> gains{};  ///< They scale the function's values. May be empty.
};

/// Its inputs are batch × height × width × channels, and are joined along the channels.
struct Convolution {
  Window rows;
  Window columns;
  int groups = 1;
  std::optional<View> residual;  ///< Added after the activation function.
  std::variant<NarrowKernel, MediumKernel, WideKernel> kernel;
};

/// Its input is batch × height × width × channels.
struct MaxPool {
  Window rows;
  Window columns;
};

/// For each output index along an axis, `count` input indices and their weights.
struct Taps {
  int count = 0;
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> weights;
};

/// A filter that is separable in rows and columns: an interpolating Resize, or an average pool.
struct Resample {
  Taps rows;
  Taps columns;
  Factor factor;
};

/// Reduces axis 1 of an input that has two or three axes.
struct Reduce {
  enum class Kind : std::uint8_t { kSum, kMax, kMin };
  Kind kind = Kind::kSum;
  Factor factor;
};

/// Combines two inputs of the output's shape, element by element.
struct Arithmetic {
  enum class Kind : std::uint8_t { kAdd, kMax, kMin, kMultiply, kDivide };
  Kind kind = Kind::kAdd;
  Factor factor;
  int second_mantissa = 0;  ///< The second input's mantissa in a sum, maximum or minimum.
};

/// Any function of one value.
struct Table {
  std::vector<std::uint16_t> entries;
};

/// Multiplies batch × m × k by batch × n × k, which gives batch × m × n.
struct MatMul {
  Factor factor;
};

/// A softmax along the last axis.
struct Softmax {
  static constexpr int kEntries = 256;
  std::vector<std::int32_t> coarse;  ///< e^−d for the high byte of a distance d from the maximum.
  std::vector<std::int32_t> fine;    ///< The same for its low byte.
  Factor factor;
};

/// Brings each row to a mean of 0 and a variance of 1, then applies a gain and an offset.
struct Normalization {
  bool by_row = false;  ///< Whether the gains cycle with the rows, rather than with the columns.
  std::int64_t epsilon = 0;
  std::vector<std::int32_t> gain;
  int shift = 0;
  std::vector<std::int32_t> offset;
};

/// The first input holds indices of rows of the second.
struct Gather {};

/// Copies each input to its place in the output, and brings it to the output's scale.
struct Rearrange {
  std::vector<Shape> starts;
  std::vector<Factor> factors;
};

/// Interpolates linearly in batch × two or three spatial axes × channels, at the points of a second
/// input of batch × points × coordinates. That gives batch × points × channels.
struct GridSample {
  /// For each coordinate, from its steps to those of a position, counted from the axis's middle.
  /// The first is that of the last spatial axis.
  std::vector<Factor> steps;
  bool repeats_border = false;  ///< Otherwise there are zeros outside.
  Factor factor{};
};

using Operation = std::variant<Convolution, MaxPool, Resample, Reduce, Arithmetic, Table, MatMul,
                               Softmax, Normalization, Gather, Rearrange, GridSample>;

struct Layer {
  std::vector<std::string> nodes;  ///< The ONNX nodes that it came from.
  std::vector<View> inputs;
  int output = 0;
  Operation operation;
};

/// For example "convolution".
std::string_view kind_name(const Operation& operation);

int count_channels(const std::vector<View>& views);

/// The layer's own MACs, which for a transposed convolution are more than its ONNX node's.
std::int64_t count_macs(const Layer& layer, const Tensor& output);

/// The inputs' tensors, and any residual's.
std::vector<int> tensors_read(const Layer& layer);

}  // namespace npu
