#include "runtime/tracking/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/preprocess/color.h"

namespace npu {
namespace {

constexpr int kStripes = 4;
constexpr int kRowsPerStripe = 8;
constexpr int kSampledColumns = 8;
/// Of the box's width. Its sides show the background.
constexpr double kSampledShare = 0.6;
/// For each of lightness, red against green, and blue against both.
constexpr int kColorBins = 8;
/// The colour differences that the bins span, to either side of grey.
constexpr double kColorReach = 64;

/// The running means follow about this many sightings.
constexpr int kRememberedSightings = 40;
constexpr int kLeastSightings = 3;
/// Keeps an object that never changes from being a stranger at the least change.
constexpr double kLeastUsualDistance = 0.02;
/// Features that are so many times the usual distance away are as likely another object's.
constexpr double kDoubtfulRatio = 2.2;

std::array<std::uint8_t, 3> read_pixel(const Frame& frame, const YuvWeights& yuv, double across,
                                       double down) {
  const auto place = [](double share, int first, int size) {
    return first + static_cast<std::ptrdiff_t>(share > 0 ? std::min(share * size, size - 1.0) : 0);
  };
  const std::ptrdiff_t x = place(across, frame.area.x, frame.area.width);
  const std::ptrdiff_t y = place(down, frame.area.y, frame.area.height);
  std::array<std::uint8_t, 3> samples{};
  for (int i = 0; i < 3; ++i) {
    const Component& own = frame.components[i % frame.count_components()];
    const std::uint8_t* high =
        own.data + (y >> own.y_shift) * own.row_stride + (x >> own.x_shift) * own.pixel_stride;
    samples[i] = own.spare_bits > 0 ? (256 * high[0] + high[-1]) >> (8 - own.spare_bits) : *high;
  }
  return frame.model == ColorModel::kYuv ? yuv.to_rgb(samples[0], samples[1], samples[2]) : samples;
}

/// A share from 0 to 1 counts for the two bins beside it.
void count_in_bins(double share, float* bins) {
  const double place = std::clamp(share * (kColorBins - 1), 0.0, kColorBins - 1.001);
  const auto first = static_cast<int>(place);
  bins[first] += static_cast<float>(first + 1 - place);
  bins[first + 1] += static_cast<float>(place - first);
}

}  // namespace

Features normalized(Features features) {
  const double length =
      std::sqrt(std::inner_product(features.begin(), features.end(), features.begin(), 0.0));
  if (!std::isnormal(length)) return {};
  for (float& each : features) each = static_cast<float>(each / length);
  return features;
}

Features read_colors(const Frame& frame, const Box& box) {
  constexpr int kRows = kStripes * kRowsPerStripe;
  constexpr std::ptrdiff_t kBinsPerStripe = std::ptrdiff_t{3} * kColorBins;
  const YuvWeights yuv = YuvWeights::of(frame.colorimetry);
  Features features(kStripes * kBinsPerStripe);
  for (int row = 0; row < kRows; ++row) {
    float* bins = &features[row / kRowsPerStripe * kBinsPerStripe];
    for (int column = 0; column < kSampledColumns; ++column) {
      const double across = 0.5 + kSampledShare * ((column + 0.5) / kSampledColumns - 0.5);
      const auto [red, green, blue] = read_pixel(frame, yuv, box.left + across * box.width(),
                                                 box.top + (row + 0.5) / kRows * box.height());
      count_in_bins(std::sqrt(grey_of(red, green, blue) / 255.0), bins);
      count_in_bins(0.5 + (red - green) / (2 * kColorReach), bins + kColorBins);
      count_in_bins(0.5 + (blue - (red + green) / 2.0) / (2 * kColorReach),
                    bins + kColorBins + kColorBins);
    }
  }
  // The cosine of the roots is Bhattacharyya's coefficient of the histograms.
  for (float& each : features) each = std::sqrt(each);
  return normalized(std::move(features));
}

double Appearance::distance(const Features& features) const {
  return 1 - std::inner_product(mean_.begin(), mean_.end(), features.begin(), 0.0);
}

void Appearance::learn(const Features& features) {
  if (features.empty()) return;
  if (features.size() != mean_.size()) {
    mean_ = features;
    count_ = 1;
    return;
  }
  usual_distance_ += (distance(features) - usual_distance_) / count_;
  count_ = std::min(count_ + 1, kRememberedSightings);
  for (std::size_t i = 0; i < mean_.size(); ++i) mean_[i] += (features[i] - mean_[i]) / count_;
  mean_ = normalized(std::move(mean_));
}

std::optional<double> Appearance::likeness(const Features& features) const {
  if (count_ < kLeastSightings || features.empty() || features.size() != mean_.size())
    return std::nullopt;
  const double ratio = distance(features) / std::max(usual_distance_, kLeastUsualDistance);
  return std::max(1 - std::log(std::max(ratio, 1.0)) / std::log(kDoubtfulRatio), -1.0);
}

}  // namespace npu
