// Convolution epilogues: from the sums to the output.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"

namespace npu::cuda {

/// The arithmetic of narrow and medium convolutions.
template <int Bits>
struct CurveSteps {
  static constexpr int kBits = Bits;
  using Sum = std::uint32_t;
  using Channel = CurveChannel;

  /// What a weight multiplies, given an input value less its zero point.
  NPU_DEVICE static int tap(const Elements<>& input, int value) {
    const int zero = input.zero_point();
    return input.bits() == 8 ? value : ((value + zero) >> kDroppedBits) - (zero >> kDroppedBits);
  }

  NPU_DEVICE static Stored<Channel> channels(const EpilogueArguments& epilogue) {
    return epilogue.curve_channels;
  }

  NPU_DEVICE static int finish(const Bases& bases, const EpilogueArguments& epilogue, Sum sum,
                               const Channel& channel, int residual) {
    const int rescaled = channel.rescale(sum);
    const CurveSegment segment =
        load(bases, epilogue.segments, epilogue.shape.position(rescaled) >> kSegmentBits);
    const int zero = epilogue.residual.zero_point;
    const int aligned = Bits == 8 || epilogue.residual.bits == 8
                            ? residual << kResidualBits
                            : ((residual + zero) >> 1) - (zero >> 1);
    const int value = clamp16(epilogue.shape.evaluate(segment, rescaled) +
                              multiply_q15(aligned, epilogue.residual_factor.mantissa));
    return apply_gain(value, channel.gain, Bits == 8 ? 8 : epilogue.output.bits);
  }
};

struct WideSteps {
  static constexpr int kBits = 0;
  using Sum = std::int64_t;
  using Channel = WideChannel;

  NPU_DEVICE static int tap(const Elements<>& input, int value) {
    return value * widening(input.bits());
  }

  NPU_DEVICE static Stored<Channel> channels(const EpilogueArguments& epilogue) {
    return epilogue.wide_channels;
  }

  NPU_DEVICE static std::int64_t finish(const Bases& bases, const EpilogueArguments& epilogue,
                                        Sum sum, const Channel& channel, int residual) {
    const int position =
        knot_position(sum + channel.bias, channel.mantissa, channel.shift, epilogue.shape.origin);
    const Index knot = position >> kKnotBits;
    const int value = interpolate(load(bases, epilogue.knots, knot),
                                  load(bases, epilogue.knots, knot + 1), position);
    return add_wide_residual(amplify(value, channel.gain), residual, epilogue.residual_factor);
  }
};

/// Applies the epilogue to one quad of channels, in any row.
template <typename Steps>
class Epilogue {
 public:
  using Sums = std::array<typename Steps::Sum, kQuad>;

  NPU_DEVICE Epilogue(const Bases& bases, const EpilogueArguments& arguments, Index channel)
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
  const EpilogueArguments& arguments_;
  Index channel_;
  std::array<typename Steps::Channel, kQuad> channels_;
};

}  // namespace npu::cuda
