#include "compiler/data/augment.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/graph/graph.h"
#include "runtime/support/random.h"

namespace npu {
namespace {

constexpr double kMostZoom = 2;
/// The share of the pixels at either end that saturate.
constexpr double kMostSaturated = 0.05;
/// With a larger gain, a flat picture would be nothing but its amplified noise.
constexpr float kMostGain = 16;
constexpr double kMostTint = 0.15;

/// A picture's values before normalisation, with the channels last.
class PlainPixels {
 public:
  PlainPixels(const Array& picture, const Preprocessing& steps)
      : steps_(steps), values_(picture.size()) {
    const Array floats = picture.converted(ElementType::kFloat32);
    for_each_value([&, source = floats.as<float>()](std::int64_t own, std::int64_t other, int c) {
      values_[own] = source[other] * steps.deviation[c] + steps.mean[c];
    });
  }

  std::vector<float>& values() { return values_; }

  /// Rounds the values to whole numbers, as a camera does.
  void write(Array& picture) const {
    std::vector<float> floats(values_.size());
    for_each_value([&](std::int64_t own, std::int64_t other, int channel) {
      floats[other] = steps_.normalize(std::floor(values_[own] + 0.5F), channel);
    });
    picture = float_array(picture.shape, floats).converted(picture.type);
  }

 private:
  template <typename Visit>
  void for_each_value(const Visit& visit) const {
    const int channels = steps_.channels();
    const std::int64_t count = std::int64_t{steps_.width} * steps_.height;
    for (int channel = 0; channel < channels; ++channel) {
      for (std::int64_t i = 0, own = channel; i < count; ++i, own += channels)
        visit(own, steps_.channels_last ? own : channel * count + i, channel);
    }
  }

  const Preprocessing& steps_;
  std::vector<float> values_;
};

std::vector<float> zoom_in(const std::vector<float>& values, const Preprocessing& steps,
                           Random& random) {
  const double share = 1 / random.uniform(1, kMostZoom);
  const double left = random.uniform(0, 1 - share) * (steps.width - 1);
  const double top = random.uniform(0, 1 - share) * (steps.height - 1);
  const bool mirrors = random.below(2) == 1;
  const std::int64_t channels = steps.channels();
  const std::int64_t row = channels * steps.width;
  std::vector<float> zoomed(values.size());
  float* next = zoomed.data();
  for (int y = 0; y < steps.height; ++y) {
    const int upper = std::min(static_cast<int>(top + y * share), steps.height - 2);
    const auto down = static_cast<float>(top + y * share - upper);
    for (int x = 0; x < steps.width; ++x) {
      const double place = left + (mirrors ? steps.width - 1 - x : x) * share;
      const int first = std::min(static_cast<int>(place), steps.width - 2);
      const auto across = static_cast<float>(place - first);
      const auto between = [&](const float* at) { return at[0] + (at[channels] - at[0]) * across; };
      for (const float *at = &values[upper * row + first * channels], *end = at + channels;
           at < end; ++at)
        *next++ = between(at) + (between(at + row) - between(at)) * down;
    }
  }
  return zoomed;
}

/// Leaves out the letterbox's bars, whose grey says nothing of the light.
PixelRange find_percentiles(const std::vector<float>& values, const Preprocessing& steps,
                            double share) {
  constexpr std::size_t kStep = 31;
  std::vector<float> some;
  for (std::size_t i = 0; i < values.size(); i += kStep) {
    if (std::abs(values[i] - static_cast<float>(steps.pad_value)) > 0.5F) some.push_back(values[i]);
  }
  if (some.empty()) return {};
  std::ranges::sort(some);
  const auto beyond = static_cast<std::size_t>(share * static_cast<double>(some.size()));
  return {some[beyond], some[some.size() - 1 - beyond]};
}

}  // namespace

PixelSurvey survey_pixels(const Array& picture, const Preprocessing& steps) {
  PlainPixels pixels(picture, steps);
  const auto [low, high] = std::ranges::minmax(pixels.values());
  return {{low, high}, std::ranges::all_of(pixels.values(), [](float value) {
            return std::abs(value - std::floor(value + 0.5F)) < 0.01F;
          })};
}

void stretch_pixels(Array& picture, const Preprocessing& steps, const PixelRange& levels) {
  if (levels.low == 0 && levels.high == 255) return;
  PlainPixels pixels(picture, steps);
  for (float& value : pixels.values())
    value = levels.low + value * (levels.high - levels.low) / 255;
  pixels.write(picture);
}

Array augment_picture(const Array& picture, const Preprocessing& steps, const PixelRange& levels,
                      int seed) {
  Random random(seed);
  PlainPixels pixels(picture, steps);
  std::vector<float>& values = pixels.values();
  // Whatever form a picture came in, it gives the same copy.
  for (float& value : values) value = std::floor(value + 0.5F);
  const PixelRange used = find_percentiles(values, steps, random.uniform(0, kMostSaturated));
  const float span = levels.high - levels.low;
  const float gain = span / std::max(used.high - used.low, span / kMostGain);
  const std::size_t channels = steps.channels();
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const auto tinted = static_cast<float>(gain * random.uniform(1 - kMostTint, 1 + kMostTint));
    for (std::size_t i = channel; i < values.size(); i += channels)
      values[i] = std::clamp(levels.low + (values[i] - used.low) * tinted, levels.low, levels.high);
  }
  if (levels.high == 255) values = zoom_in(values, steps, random);
  Array augmented = picture;
  pixels.write(augmented);
  return augmented;
}

std::vector<std::uint8_t> add_sensor_noise(const Array& picture, const Preprocessing& steps,
                                           bool smudges, int seed) {
  constexpr float kSmudgedShare = 0.5F;
  PlainPixels plain(picture, steps);
  const std::vector<float>& values = plain.values();
  const std::int64_t size = std::ssize(values);
  const std::int64_t across = std::int64_t{2} * steps.channels();
  const std::int64_t down = across * steps.width;
  std::vector<std::uint8_t> pixels(size);
  Random random(seed);
  std::int64_t digits = 0;
  for (std::int64_t i = 0; i < size; ++i, digits /= 5) {
    float value = values[i];
    if (smudges && i >= down && i + down < size) {
      const float around =
          (values[i - down] + values[i - across] + values[i + across] + values[i + down]) / 4;
      value += kSmudgedShare * (around - value);
    }
    // One random number gives 24 values their noise of -2 to 2.
    if (i % 24 == 0) digits = random.below(std::numeric_limits<std::int64_t>::max());
    pixels[i] = static_cast<std::uint8_t>(
        std::clamp(value + static_cast<float>(digits % 5) - 1.5F, 0.0F, 255.0F));
  }
  return pixels;
}

}  // namespace npu
