// The order in which a kernel goes through a convolution's window, for one panel.
#include "runtime/devices/cpu/packed_weights.h"

#include <algorithm>

namespace npu::cpu {
namespace {

/// Instruction sets that sum in 16 bits have panels of one block.
constexpr std::size_t kBlockWeights = std::size_t{kStepBytes} * kBlockChannels;

/// For each pair of neighbouring weights, the sum of the positive ones and of the negative ones.
struct PairLoad {
  std::array<std::int16_t, kBlockWeights> sums{};

  explicit PairLoad(const Step& step) {
    for (std::size_t i = 0; i < kBlockWeights / 2; ++i) {
      const int a = step.weights[2 * i];
      const int b = step.weights[2 * i + 1];
      sums[i] = static_cast<std::int16_t>(std::max(a, 0) + std::max(b, 0));
      sums[kBlockWeights / 2 + i] = static_cast<std::int16_t>(-std::min(a, 0) - std::min(b, 0));
    }
  }

  /// 255 times a sum must fit 16 bits.
  static constexpr int kLimit = 128;

  [[nodiscard]] bool fits() const { return std::ranges::max(sums) <= kLimit; }

  [[nodiscard]] bool fits_with(const PairLoad& other) const {
    std::int16_t largest = 0;
    for (std::size_t i = 0; i < sums.size(); ++i)
      largest = std::max(largest, static_cast<std::int16_t>(sums[i] + other.sums[i]));
    return largest <= kLimit;
  }
};

/// Of signed bytes, only −128 × −128 twice does not fit.
bool fits_in_halves(const Step& step) {
  return std::ranges::find(step.weights, -128) == step.weights.end();
}

/// Splits each step that does not fit in two, by whether a weight's index has `bit`.
template <typename Fits>
void split_steps(std::vector<Step>& steps, std::size_t bit, const Fits& fits) {
  for (std::size_t i = 0, count = steps.size(); i < count; ++i) {
    if (fits(steps[i])) continue;
    const Step copy = steps[i];
    steps.push_back(copy);
    for (std::size_t k = 0; k < kBlockWeights; ++k)
      ((k & bit) == 0 ? steps[i] : steps.back()).weights[k] = 0;
  }
}

/// Pairs each step with the first of the next few whose sums fit 16 bits together with its own.
std::vector<int> match_pairs(const std::vector<Step>& steps) {
  constexpr int kFarthest = 48;
  const std::vector<PairLoad> loads(steps.begin(), steps.end());
  const auto count = static_cast<int>(steps.size());
  std::vector<bool> is_taken(count);
  std::vector<int> bundled;
  for (int i = 0; i < count; ++i) {
    for (int k = i + 1; !is_taken[i] && k < std::min(i + kFarthest, count); ++k) {
      if (is_taken[k] || !loads[i].fits_with(loads[k])) continue;
      is_taken[i] = is_taken[k] = true;
      bundled.insert(bundled.end(), {i, k});
    }
  }
  return bundled;
}

std::vector<int> match_neighbours(const std::vector<Step>& steps) {
  std::vector<int> bundled;
  for (int i = 0; i + 3 < std::ssize(steps); ++i) {
    if (steps[i + 3].row != steps[i].row || steps[i + 3].column != steps[i].column) continue;
    bundled.insert(bundled.end(), {i, i + 1, i + 2, i + 3});
    i += 3;
  }
  return bundled;
}

/// Puts each channel's weights of the two steps side by side.
void interleave_steps(Step& first, Step& second) {
  const std::array sources = {first, second};
  for (std::size_t i = 0; i < 2 * kBlockWeights; ++i) {
    const std::size_t channel = i / kStepBytes / 2;
    (i < kBlockWeights ? first : second).weights[i % kBlockWeights] =
        sources[i / kStepBytes % 2].weights[channel * kStepBytes + i % kStepBytes];
  }
}

}  // namespace

int pair_taps(std::vector<Step>& steps) {
  if (steps.size() % 2 != 0) {
    steps.push_back(steps.back());
    steps.back().weights = {};
  }
  for (std::size_t first = 0; first < steps.size(); first += 2) {
    const std::array taps = {steps[first], steps[first + 1]};
    steps[first].weights = {};
    for (std::size_t i = 0; i < kBlockChannels; ++i) {
      const std::size_t lane = 8 * (i / 8) + 4 * (i % 2) + i % 8 / 2;
      for (std::size_t tap = 0; tap < 2; ++tap)
        steps[first].weights[kStepBytes * lane + 2 * (i % 2) + tap] =
            taps[tap].weights[kStepBytes * i];
    }
  }
  return static_cast<int>(steps.size() / 2);
}

void split_digits(int weight, std::ptrdiff_t place, Step& step) {
  // Both digits have the weight's sign, so that their difference fits a byte too.
  const int high = weight / (1 << kDigitBits);
  const int low = weight % (1 << kDigitBits);
  step.weights[place] = static_cast<std::int8_t>(high);
  step.weights[place + kBlockWeights] = static_cast<std::int8_t>(low);
  step.weights[place + 2 * kBlockWeights] = static_cast<std::int8_t>(high - low);
}

int arrange_steps(Product product, std::vector<Step>& steps) {
  if (product == Product::kPairs)
    split_steps(steps, 1, [](const Step& step) { return PairLoad(step).fits(); });
  if (product == Product::kHalves) split_steps(steps, 2, fits_in_halves);
  if (bundle_size(product) == 1) return 0;
  const std::vector<int> bundled =
      product == Product::kPairs ? match_pairs(steps) : match_neighbours(steps);
  std::vector<Step> arranged;
  arranged.reserve(steps.size());
  std::vector<bool> is_bundled(steps.size());
  for (const int i : bundled) {
    arranged.push_back(steps[i]);
    is_bundled[i] = true;
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!is_bundled[i]) arranged.push_back(steps[i]);
  }
  for (std::size_t i = 0; product == Product::kMatrices && i < bundled.size(); i += 2)
    interleave_steps(arranged[i], arranged[i + 1]);
  steps.swap(arranged);
  return static_cast<int>(bundled.size()) / bundle_size(product);
}

}  // namespace npu::cpu
