#include <cmath>

#include "compiler/calibrate/histogram.h"
#include "compiler/quantize/passes.h"
#include "compiler/verify/average_precision.h"
#include "runtime/support/random.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

/// A pointwise convolution of two inputs, of 5 and 27 channels, whose steps are 1 and 0.5.
struct JoinedLayer {
  static constexpr int kInputs = 32;
  static constexpr int kOutputs = 8;

  JoinedLayer() {
    Random random(1);
    for (int i = 0; i < kInputs * kOutputs; ++i)
      plan.weights.push_back(static_cast<float>(random.normal()));
    plan.bias.resize(kOutputs);
    for (int window = 0; window < 500; ++window) {
      const double shared = random.uniform(0, 200);
      for (int i = 0; i < kInputs; ++i)
        windows.push_back(static_cast<std::int16_t>(shared + random.uniform(0, 20)));
    }
  }

  [[nodiscard]] FoldedWeights folded() const { return {layer, plan, tensors, KernelKind::kNarrow}; }

  [[nodiscard]] double squared_error(const RoundedWeights& rounded) const {
    const FoldedWeights wanted = folded();
    double sum = 0;
    for (std::size_t first = 0; first < windows.size(); first += kInputs) {
      for (std::size_t output = 0; output < kOutputs; ++output) {
        double error = rounded.bias[output] - plan.bias[output];
        for (std::size_t i = 0; i < kInputs; ++i) {
          const std::size_t k = output * kInputs + i;
          error +=
              (rounded.values[k] * rounded.steps[output] - wanted.values[k]) * windows[first + i];
        }
        sum += error * error;
      }
    }
    return sum;
  }

  std::vector<Tensor> tensors = {{"a", {1, 1, 1, 5}, 8, 1}, {"b", {1, 1, 1, 27}, 8, 0.5F}};
  Layer layer{
      {}, {dense_view(0, tensors[0].shape), dense_view(1, tensors[1].shape)}, 0, Convolution{}};
  LayerPlan plan;
  std::vector<std::int16_t> windows;
};

TEST(Weights, KeepTheirPairsSafeWithinEachInput) {
  const JoinedLayer layer;
  const FoldedWeights weights = layer.folded();
  EXPECT_EQ(weights.values[5], layer.plan.weights[5] / 2);
  for (const RoundedWeights& rounded :
       {round_to_nearest(weights, layer.plan.bias),
        round_with_compensation(weights, layer.plan.bias, 1, 1, layer.windows, Reporter())}) {
    for (std::size_t i = 0; i < rounded.values.size(); ++i) {
      const std::size_t channel = i % JoinedLayer::kInputs;
      const bool is_second = (channel < 5 ? channel : channel - 5) % 2 == 1;
      EXPECT_LE(std::abs(rounded.values[i] + (is_second ? rounded.values[i - 1] : 0)), 127);
    }
  }
}

TEST(Weights, ErrLessWithCompensation) {
  const JoinedLayer layer;
  const double nearest = layer.squared_error(round_to_nearest(layer.folded(), layer.plan.bias));
  const double compensated = layer.squared_error(
      round_with_compensation(layer.folded(), layer.plan.bias, 1, 1, layer.windows, Reporter()));
  EXPECT_LT(compensated, nearest / 10);
}

TEST(Weights, NearZeroLeaveRoomForTheirBias) {
  JoinedLayer layer;
  std::fill_n(layer.plan.weights.begin(), JoinedLayer::kInputs, 1e-12F);
  layer.plan.bias[0] = 3;
  EXPECT_LE(3 / round_to_nearest(layer.folded(), layer.plan.bias).steps[0], 1 << 30);
}

TEST(Histograms, ClipRareOutliersAndKnowTheExtremes) {
  Random random(1);
  std::vector<float> values(100000);
  for (float& value : values) value = static_cast<float>(-std::log(1 - random.uniform()));
  values.insert(values.end(), {-0.25F, 40, HUGE_VALF, std::nanf("")});
  const ChannelStatistics seen = measure_channels(values, 1, std::ssize(values))[0];
  EXPECT_EQ(seen.low, -0.25);
  EXPECT_EQ(seen.high, 40);
  Histogram histogram;
  histogram.add(values, 1, std::ssize(values));
  EXPECT_THAT(histogram.least_error_range(15, {-0.25, 40}).high,
              testing::AllOf(testing::Gt(4), testing::Lt(20)));
  EXPECT_GT(histogram.least_error_range(65535, {-0.25, 40}).high, 39);
}

TEST(Histograms, TakeTheChannelsGainsAfterwards) {
  const std::vector<float> gains = {1, 3.3F, 7, 1.5F};
  for (const std::int64_t run : {1, 20000}) {
    Random random(2);
    std::vector<float> values(80000);
    std::vector<float> multiplied;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = static_cast<float>(-std::log(1 - random.uniform()));
      multiplied.push_back(values[i] * gains[i / run % 4]);
    }
    const Range extremes{0, std::ranges::max(multiplied)};
    Histogram by_channel;
    by_channel.add(values, 4, run);
    Histogram whole;
    whole.add(multiplied, 1, std::ssize(values));
    const double wanted = whole.least_error_range(15, extremes).high;
    EXPECT_LT(wanted, 0.9 * extremes.high);
    EXPECT_NEAR(by_channel.least_error_range(15, extremes, gains).high, wanted, 0.03 * wanted);
    EXPECT_EQ(measure_channels(values, 4, run)[2].high * 7, extremes.high);
  }
}

std::optional<AveragePrecision> precision_of(const std::vector<Instance>& truth,
                                             const std::vector<Instance>& found) {
  PrecisionMeter meter;
  meter.add(truth, found);
  return meter.result();
}

TEST(AveragePrecision, CanCountACrowdOfPosesWhole) {
  std::vector<Instance> poses;
  for (int i = 0; i < 60; ++i) {
    const auto x = static_cast<float>(20 * i);
    poses.push_back(
        {.detection = {0, 0.9F, {x, 0, x + 10, 10}}, .keypoints = {{x + 5, 5, 1}}, .area = 100});
  }
  PrecisionMeter coco(Compared::kKeypoints, 0.05);
  PrecisionMeter whole = coco;
  whole.count_all();
  coco.add(poses, poses);
  whole.add(poses, poses);
  EXPECT_NEAR(coco.result()->over_thresholds, 33.7, 0.1);
  EXPECT_NEAR(whole.result()->over_thresholds, 100, 1e-9);
}

TEST(AveragePrecision, CountsOverlapsMissesAndCrowds) {
  const Instance box{{0, 0.5F, {0, 0, 10, 10}}};
  const Instance elsewhere{{0, 0.9F, {50, 50, 60, 60}}};
  const Instance shorter{{0, 0.9F, {0, 0, 10, 7.2F}}};
  const Instance crowd{elsewhere.detection, true};
  EXPECT_NEAR(precision_of({box}, {box})->over_thresholds, 100, 1e-9);
  EXPECT_NEAR(precision_of({box}, {shorter})->over_thresholds, 50, 1e-9);
  EXPECT_NEAR(precision_of({box}, {elsewhere, box})->at_half, 50, 1e-9);
  EXPECT_NEAR(precision_of({box, crowd}, {elsewhere, box})->at_half, 100, 1e-9);
  EXPECT_FALSE(precision_of({}, {box}));
}

}  // namespace
}  // namespace npu::test
