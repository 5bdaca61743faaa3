#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "runtime/format/checker.h"
#include "runtime/format/limits.h"
#include "runtime/format/numbers.h"

namespace npu {
namespace {

template <typename Values>
bool all_within(const Values& values, std::int64_t low, std::int64_t high) {
  return std::ranges::all_of(values, [&](std::int64_t value) { return within(value, low, high); });
}

class LayerChecker {
 public:
  LayerChecker(const Checker& checker, const Layer& layer)
      : checker_(checker), inputs_(layer.inputs), output_(checker.tensor(layer.output)) {}

  void operator()(const Convolution& convolution) const {
    std::int64_t channels = 0;
    for (const View& input : inputs_) {
      check_windows(input, convolution.rows, convolution.columns);
      require(input.axes[1].size == inputs_[0].axes[1].size &&
                  input.axes[2].size == inputs_[0].axes[2].size,
              "joins tensors of different sizes");
      channels += input.channels();
    }
    const int groups = convolution.groups;
    require(groups >= 1 && channels % groups == 0 && output_.shape[3] % groups == 0 &&
                (groups == 1 || inputs_.size() == 1),
            "has groups that do not divide its channels");
    const std::int64_t window = channels * convolution.rows.size * convolution.columns.size;
    require(window <= kMaxRun, "has a window of more than 2^24 values");
    std::vector<View> read = inputs_;
    if (convolution.residual) {
      checker_.check_read(*convolution.residual);
      require(convolution.residual->shape() == output_.shape && bits(*convolution.residual) <= 16,
              "adds a tensor of another shape");
      read.push_back(*convolution.residual);
    }
    require(!std::holds_alternative<NarrowKernel>(convolution.kernel) ||
                (output_.bits == 8 &&
                 std::ranges::all_of(read, [&](const View& view) { return bits(view) == 8; })),
            "has 8-bit weights and a wider tensor");
    std::vector<int> reaches;
    for (const View& input : inputs_)
      reaches.insert(reaches.end(), input.channels() / groups, max_input_magnitude(bits(input)));
    std::visit([&](const auto& kernel) { check(kernel, window / groups, reaches); },
               convolution.kernel);
  }

  void operator()(const MaxPool& pool) const {
    check_windows(only_input(), pool.rows, pool.columns);
    require(inputs_[0].channels() == output_.shape[3] && inputs_[0].axes[3].is_contiguous(),
            "changes the channels");
    check_keeps_values(inputs_[0]);
  }

  void operator()(const Resample& resample) const {
    const Shape shape = only_input().shape();
    require(shape.size() == 4 && output_.shape.size() == 4 && shape[0] == output_.shape[0] &&
                shape[3] == output_.shape[3],
            "does not fit its output");
    check(resample.rows, shape[1], output_.shape[1]);
    check(resample.columns, shape[2], output_.shape[2]);
    check(resample.factor);
  }

  void operator()(const Reduce& reduce) const {
    Shape shape = only_input().shape();
    if (shape.size() == 2) shape.push_back(1);
    require(shape.size() == 3 && shape[1] <= kMaxRun && output_.shape == Shape{shape[0], shape[2]},
            "does not fit its output");
    check(reduce.factor);
  }

  void operator()(const Arithmetic& arithmetic) const {
    require(inputs_.size() == 2 && inputs_[0].shape() == output_.shape &&
                inputs_[1].shape() == output_.shape,
            "does not fit its output");
    check(arithmetic.factor);
    check(Factor{arithmetic.second_mantissa, 0});
  }

  void operator()(const Table& table) const {
    require(only_input().shape() == output_.shape, "does not fit its output");
    require(std::ssize(table.entries) == 1 << bits(inputs_[0]) &&
                all_within(table.entries, 0, output_.largest()),
            "has a table that does not fit its tensors");
  }

  void operator()(const MatMul& product) const {
    require(inputs_.size() == 2, "lacks its two inputs");
    const Shape left = inputs_[0].shape();
    const Shape right = inputs_[1].shape();
    require(left.size() == 3 && right.size() == 3 && left[0] == right[0] && left[2] == right[2] &&
                output_.shape == Shape{left[0], left[1], right[1]},
            "does not fit its output");
    check(product.factor);
  }

  void operator()(const Softmax& softmax) const {
    require(only_input().shape() == output_.shape, "does not fit its output");
    for (const std::vector<std::int32_t>* table : {&softmax.coarse, &softmax.fine}) {
      require(table->size() == Softmax::kEntries && table->front() == 1 << kExponentialBits &&
                  all_within(*table, 0, 1 << kExponentialBits),
              "has a table that is out of range");
    }
    check(softmax.factor);
    require(softmax.factor.shift <= kMaxFactorShift - kReciprocalBits, "has too small a factor");
  }

  void operator()(const Normalization& normalization) const {
    require(only_input().shape() == output_.shape, "does not fit its output");
    const std::int64_t count = std::ssize(normalization.gain);
    require(count > 0 && count == std::ssize(normalization.offset) &&
                (normalization.by_row || count == output_.shape.back()),
            "has arrays of the wrong length");
    require(within(normalization.epsilon, 0, kMaxEpsilon) &&
                within(normalization.shift, 0, kMaxFactorShift) &&
                all_within(normalization.gain, -kMaxGain, kMaxGain),
            "has a gain or an epsilon that is out of range");
  }

  void operator()(const Gather& /*gather*/) const {
    require(inputs_.size() == 2 && inputs_[0].axes.size() == 1 && inputs_[1].axes.size() == 2 &&
                output_.shape == Shape{inputs_[0].channels(), inputs_[1].channels()},
            "does not fit its output");
    check_keeps_values(inputs_[1]);
  }

  void operator()(const Rearrange& rearrange) const {
    checker_.check_tiling(output_.shape, rearrange.starts, inputs_);
    require(rearrange.factors.size() == inputs_.size(), "lacks a factor for each input");
    for (const Factor& factor : rearrange.factors) check(factor);
  }

  void operator()(const GridSample& sample) const {
    require(inputs_.size() == 2, "lacks its two inputs");
    const Shape values = inputs_[0].shape();
    const Shape points = inputs_[1].shape();
    require(within<std::int64_t>(std::ssize(sample.steps), 2, 3) &&
                values.size() == sample.steps.size() + 2 && points.size() == 3 &&
                points[0] == values[0] && points[2] == std::ssize(sample.steps) &&
                output_.shape == Shape{points[0], points[1], values.back()},
            "does not fit its output");
    for (const Factor& step : sample.steps) check(step);
    check(sample.factor);
  }

 private:
  void require(bool condition, const char* complaint) const {
    checker_.require(condition, complaint);
  }

  [[nodiscard]] int bits(const View& view) const { return checker_.tensor(view.tensor).bits; }

  [[nodiscard]] const View& only_input() const {
    require(inputs_.size() == 1, "has more than one input");
    return inputs_[0];
  }

  void check(const Factor& factor) const {
    require(within(factor.mantissa, -kMaxMantissa, kMaxMantissa) &&
                within(factor.shift, 0, kMaxFactorShift),
            "has a factor that is out of range");
  }

  void check(const Window& window, std::int64_t input_size, std::int64_t output_size) const {
    require(std::min({window.size, window.stride, window.dilation}) >= 1 &&
                std::min(window.pad_before, window.pad_after) >= 0 &&
                std::max({window.size, window.stride, window.dilation, window.pad_before,
                          window.pad_after}) <= kMaxWindow,
            "has a window whose size, stride, dilation or padding is beyond 4096");
    require(window.output_size(static_cast<int>(input_size)) == output_size,
            "does not fit its output");
  }

  void check_windows(const View& input, const Window& rows, const Window& columns) const {
    const Shape shape = input.shape();
    require(shape.size() == 4 && output_.shape.size() == 4 && shape[0] == output_.shape[0],
            "does not fit its output");
    check(rows, shape[1], output_.shape[1]);
    check(columns, shape[2], output_.shape[2]);
  }

  void check_keeps_values(const View& view) const {
    const Tensor& input = checker_.tensor(view.tensor);
    require(input.bits == output_.bits && input.scale == output_.scale &&
                input.zero_point == output_.zero_point,
            "changes the quantization");
  }

  /// `reaches` are the largest values of a group's input channels.
  template <typename Weight>
  void check(const CurveKernel<Weight>& kernel, std::int64_t depth,
             std::span<const int> reaches) const {
    const std::int64_t channels = output_.shape[3];
    require(std::ssize(kernel.weights) == depth * channels && std::ssize(kernel.bias) == channels &&
                std::ssize(kernel.shift) == channels && std::ssize(kernel.multiplier) == channels,
            "has arrays of the wrong length");
    const Weight* weight = kernel.weights.data();
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      std::int64_t magnitude = 0;
      for (const Weight* end = weight + depth; weight != end;) {
        for (const int reach : reaches) magnitude += std::int64_t{reach} * std::abs(*weight++);
      }
      require(magnitude + std::abs(std::int64_t{kernel.bias[channel]}) <=
                  std::numeric_limits<std::int32_t>::max(),
              "could overflow its accumulator");
    }
    require(all_within(kernel.shift, kMinShift, kMaxShift) &&
                all_within(kernel.multiplier, 0, kMaxInt16) &&
                within(kernel.residual_multiplier, 0, kMaxInt16),
            "has a shift or a multiplier that is out of range");
    require(within(kernel.curve.origin, 0, kCurvePositions - 1) &&
                within(kernel.curve.ramp, -kMaxInt16, kMaxInt16) &&
                within(kernel.curve.ramp_start, kLowestRampStart, 0) &&
                within(kernel.curve.zoom, 0, kMaxZoom),
            "has a curve whose origin or ramp is out of range");
    check_channel_gains(kernel.gains, kMaxNarrowGain);
  }

  void check(const WideKernel& kernel, std::int64_t depth, std::span<const int> /*reaches*/) const {
    const std::int64_t channels = output_.shape[3];
    require(std::ssize(kernel.weights) == depth * channels && std::ssize(kernel.bias) == channels &&
                std::ssize(kernel.factors) == channels &&
                kernel.knots.size() == WideKernel::kSegments + 1,
            "has arrays of the wrong length");
    require(all_within(kernel.weights, -kMaxWideWeight, kMaxWideWeight) &&
                all_within(kernel.bias, -kMaxScaled, kMaxScaled) &&
                all_within(kernel.knots, -kMaxKnot, kMaxKnot) &&
                within(kernel.origin, 0, kKnotPositions - 1),
            "has a weight, a bias or a knot that is out of range");
    for (const Factor& factor : kernel.factors) check(factor);
    check(kernel.residual_factor);
    check_channel_gains(kernel.gains, kMaxChannelGain);
  }

  void check_channel_gains(const std::vector<std::int16_t>& gains, int most) const {
    require(gains.empty() || (std::ssize(gains) == output_.shape[3] && all_within(gains, 0, most)),
            "has gains that do not fit it");
  }

  void check(const Taps& taps, std::int64_t input_size, std::int64_t output_size) const {
    require(within(taps.count, 1, kMaxWindow) &&
                std::ssize(taps.indices) == output_size * taps.count &&
                taps.weights.size() == taps.indices.size(),
            "has arrays of the wrong length");
    require(all_within(taps.indices, 0, input_size - 1), "reaches outside a tensor");
    for (std::int64_t output = 0; output < output_size; ++output) {
      std::int64_t magnitude = 0;
      for (int tap = 0; tap < taps.count; ++tap) {
        magnitude += std::abs(std::int64_t{taps.weights[output * taps.count + tap]});
      }
      require(magnitude <= 2 << kTapBits, "has weights that are out of range");
    }
  }

  const Checker& checker_;
  const std::vector<View>& inputs_;
  const Tensor& output_;
};

}  // namespace

void check_layer(Checker& checker, const Layer& layer) {
  checker.set_subject(fmt::format("the layer \"{}\"", layer.nodes.empty() ? "" : layer.nodes[0]));
  checker.require(within(std::ssize(layer.inputs), 1, kMaxPieces), "has no inputs, or too many");
  const bool gathers = std::holds_alternative<Gather>(layer.operation);
  for (const View& input : layer.inputs) {
    checker.check_read(input);
    const bool is_index = gathers && &input == layer.inputs.data();
    checker.require(checker.tensor(input.tensor).bits <= 16 || is_index, "reads 32-bit values");
    checker.require(input.channels() <= kMaxRun, "has a row of more than 2^24 values");
  }
  checker.require(checker.tensor(layer.output).bits <= 16, "writes 32-bit values");
  std::visit(LayerChecker(checker, layer), layer.operation);
  checker.mark_written(layer.output);
}

}  // namespace npu
