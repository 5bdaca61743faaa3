// From a convolution's sums to its output.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"

namespace npu::cuda {

/// Of narrow and medium convolutions.
template <int Bits>
struct CurveSteps {
  static constexpr int kBits = Bits;
  using Sum = std::uint32_t;
  using Channel = CurveChannel;

  /// What a weight multiplies, of a value without its zero point.
  NPU_DEVICE static int tap(const Elements<>& input, int value) {
    const int zero = input.zero_point();
    return input.bits() == 8 ? value : ((value + zero) >> kDroppedBits) - (zero >> kDroppedBits);
  }

  NPU_DEVICE static Stored<Channel> channels(const EndingArguments& ending) {
    return ending.curve_channels;
  }

  NPU_DEVICE static int finish(const Bases& bases, const EndingArguments& ending, Sum sum,
                               const Channel& channel, int residual) {
    const int rescaled = channel.rescale(sum);
    const CurveSegment segment =
        load(bases, ending.segments, ending.shape.position(rescaled) >> kSegmentBits);
    const int zero = ending.residual.zero_point;
    const int aligned = Bits == 8 || ending.residual.bits == 8
                            ? residual << kResidualBits
                            : ((residual + zero) >> 1) - (zero >> 1);
    const int value = clamp16(ending.shape.evaluate(segment, rescaled) +
                              multiply_q15(aligned, ending.residual_factor.mantissa));
    return apply_gain(value, channel.gain, Bits == 8 ? 8 : ending.output.bits);
  }
};

struct WideSteps {
  static constexpr int kBits = 0;
  using Sum = std::int64_t;
  using Channel = WideChannel;

  NPU_DEVICE static int tap(const Elements<>& input, int value) {
    return value * widening(input.bits());
  }

  NPU_DEVICE static Stored<Channel> channels(const EndingArguments& ending) {
    return ending.wide_channels;
  }

  NPU_DEVICE static std::int64_t finish(const Bases& bases, const EndingArguments& ending, Sum sum,
                                        const Channel& channel, int residual) {
    const int position =
        knot_position(sum + channel.bias, channel.mantissa, channel.shift, ending.shape.origin);
    const Index knot = position >> kKnotBits;
    const int value =
        interpolate(load(bases, ending.knots, knot), load(bases, ending.knots, knot + 1), position);
    return add_wide_residual(amplify(value, channel.gain), residual, ending.residual_factor);
  }
};

/// Ends one quad of channels, in any row.
template <typename Steps>
class Ending {
 public:
  using Sums = std::array<typename Steps::Sum, kQuad>;

  NPU_DEVICE Ending(const Bases& bases, const EndingArguments& arguments, Index channel)
      : bases_(bases), arguments_(arguments), channel_(channel), channels_(make_quad([&](int i) {
          return load(bases, Steps::channels(arguments), channel + i);
        })) {}

  NPU_DEVICE void finish(Index row, const Sums& sums) const {
    const Elements<Steps::kBits> output(bases_, arguments_.output);
    Quad added{};
    if (arguments_.has_residual) {
      const Elements<Steps::kBits> residual(bases_, arguments_.residual);
      added = residual.quad(residual.row(row), channel_);
    }
    output.store(row * output.channels(), channel_, make_quad([&](int i) {
                   return Steps::finish(bases_, arguments_, sums[i], channels_[i], added[i]);
                 }));
  }

 private:
  const Bases& bases_;
  const EndingArguments& arguments_;
  Index channel_;
  std::array<typename Steps::Channel, kQuad> channels_;
};

}  // namespace npu::cuda
