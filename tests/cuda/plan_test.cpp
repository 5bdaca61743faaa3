// The arithmetic of indices and packing, on the host. These need no GPU.

#include "runtime/devices/cuda/plan/plan.h"

#include <ranges>

#include "runtime/devices/cuda/kernels/tiles.h"
#include "runtime/devices/cuda/plan/layout.h"
#include "runtime/devices/cuda/plan/packing.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"
#include "tests/support/noise_frame.h"

namespace npu::test {
namespace {

TEST(CudaPlan, ADivisorDividesEveryNumberBelow2To31) {
  Random random(1);
  for (int round = 0; round < 20000; ++round) {
    const int bits = pick(random, 0, 28);
    const std::uint32_t value = std::max(
        1, round % 2 == 0 ? (1 << bits) + pick(random, -1, 1) : pick(random, 1, 1 << bits));
    const std::uint32_t multiple = 0x7FFFFFFF / value * value;
    for (const std::uint32_t number : {0U, value - 1, value, multiple - 1, multiple, 0x7FFFFFFFU}) {
      std::uint32_t quotient = number;
      ASSERT_EQ(cuda::Divisor::of(value).split(quotient), number % value) << value;
      ASSERT_EQ(quotient, number / value) << value;
    }
  }
}

TEST(CudaPlan, ThreeDigitsHoldEveryWeight) {
  for (int weight = kMinInt16; weight <= kMaxInt16; ++weight) {
    for (const int factor : {1, 256 >> kDroppedBits, 256}) {
      if (factor == 256 && std::abs(weight) > kMaxWideWeight) continue;
      int rest = weight * factor;
      int sum = 0;
      for (int plane = 0; plane < cuda::kWidePlanes; ++plane)
        sum += static_cast<std::int8_t>(cuda::take_digit(rest)) * (1 << 8 * plane);
      ASSERT_EQ(sum, weight * factor);
    }
  }
}

TEST(CudaPlan, TheEpilogueIn32BitsIsTheReferences) {
  Random random(2);
  const auto any = [&](int bits) { return pick(random, -(1 << bits), (1 << bits) - 1); };
  for (int round = 0; round < 200000; ++round) {
    const int shift = pick(random, kMinShift, kMaxShift);
    const auto multiplier = static_cast<std::int16_t>(pick(random, 0, kMaxInt16));
    const int sum = round % 9 == 0 ? INT32_MIN : any(pick(random, 0, 29)) * 4 + 3;
    const cuda::CurveChannel channel{0, std::max(shift, 0), std::max(-shift, 0), multiplier};
    const int rescaled = rescale(sum, shift, multiplier);
    ASSERT_EQ(channel.rescale(sum), rescaled);

    Curve curve{.origin = pick(random, 0, kCurvePositions - 1),
                .ramp = pick(random, -kMaxInt16, kMaxInt16),
                .ramp_start = pick(random, kLowestRampStart, 0),
                .zoom = pick(random, 0, kMaxZoom)};
    const cuda::CurveShape shape{curve.origin, curve.zoom, curve.ramp, curve.ramp_start};
    const int i = shape.position(rescaled) >> kSegmentBits;
    for (Curve::Coefficients* row : {&curve.constant, &curve.linear, &curve.quadratic})
      row->at(i) = static_cast<std::int16_t>(any(15));
    ASSERT_EQ(shape.evaluate({curve.constant[i], curve.linear[i], curve.quadratic[i]}, rescaled),
              evaluate(curve, rescaled));
  }
}

TEST(CudaPlan, EachLaneFindsTheWeightsOfItsChunk) {
  constexpr int kChannels = 21;
  constexpr int kDepth = 128;
  std::vector<std::int16_t> weights(std::size_t{kChannels} * kDepth);
  for (int i = 0; i < std::ssize(weights); ++i)
    weights[i] = static_cast<std::int16_t>(i * 11 - 9000);
  std::vector<cuda::ByteMeaning> meanings(kDepth);
  for (int i = 0; i < kDepth; ++i) meanings[i] = {i, 1, i == 5 ? 7 : 0};
  const cuda::PackedWeights packed = cuda::pack_weights(weights, kChannels, meanings, 2);
  ASSERT_EQ(packed.digits.size(), 32U * kDepth * 2);
  for (int i = 0; i < 32 * kDepth; ++i) {
    const int byte = i % 16;
    const int lane = i / 16 % 32;
    const int half = i / 512 % 2;
    const int step = i / 1024 % 2;
    const int channel = i / 2048 * 16 + lane / 8 * 4 + half * 2 + lane / 4 % 2;
    const int depth = step * 64 + lane % 4 * 16 + byte;
    const int low = i / 1024 * 2048 + i % 1024;
    ASSERT_EQ(packed.digits[low] + 256 * packed.digits[low + 1024],
              channel < kChannels ? weights[channel * kDepth + depth] : 0);
  }
  EXPECT_EQ(packed.excess[20], 7 * weights[20 * kDepth + 5]);
}

TEST(CudaPlan, AnOperandReachesWhatItsViewDoes) {
  Model model;
  model.tensors = {{"x", {1 << 20}}};
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    View view{0, 1 << 19, std::vector<Axis>(pick(random, 1, 8))};
    for (int i = static_cast<int>(view.axes.size()) - 1, dense = 1; i >= 0; --i) {
      Axis& axis = view.axes[i];
      axis = {pick(random, 1, 3), pick(random, 0, 1) == 0 ? dense : pick(random, -9, 9)};
      dense = axis.size * axis.stride;
      if (pick(random, 0, 4) > 0) continue;
      for (int k = 0; k < axis.size; ++k) axis.table.push_back(pick(random, -99, 99));
    }
    cuda::Layout layout(model);
    const cuda::Operand operand = layout.rows_of(view);
    const std::vector<std::uint8_t> constants = layout.take_constants();
    for (std::int64_t element = 0; element < view.rows() * view.channels(); ++element) {
      auto rest = static_cast<std::uint32_t>(element);
      std::uint32_t position = operand.offset;
      for (const cuda::Operand::Axis& axis : operand.axes | std::views::reverse) {
        const std::size_t index = axis.size.split(rest);
        std::uint32_t step = index * axis.stride;
        if (axis.table.offset != 0)
          std::memcpy(&step, &constants.at(axis.table.offset + 4 * index), 4);
        position += step;
      }
      ASSERT_EQ(position, view.row_offset(element / view.channels()) +
                              view.axes.back().at(element % view.channels()))
          << "seed " << seed;
    }
  }
}

TEST(CudaPlan, ALayersTensorsNeverShareMemoryInABatch) {
  for (int seed = 0; seed < 40; ++seed) {
    Model model = random_model(seed);
    model.outputs.erase(model.outputs.begin(), model.outputs.end() - 1);
    const cuda::Plan plan = cuda::make_plan(model);
    const cuda::Bases bases{.capacity = 4};
    const auto end_of = [&](int tensor) {
      return plan.places[tensor].address(bases, 3) + model.tensors[tensor].size_in_bytes();
    };
    for (const Layer& layer : model.layers) {
      ASSERT_LE(end_of(layer.output), 4U * plan.frame_bytes);
      for (const int input : tensors_read(layer)) {
        ASSERT_TRUE(end_of(input) <= plan.places[layer.output].address(bases, 0) ||
                    end_of(layer.output) <= plan.places[input].address(bases, 0));
      }
    }
  }
}

}  // namespace
}  // namespace npu::test
