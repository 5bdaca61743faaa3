// Rounding that makes up for its own errors.
#include "compiler/quantize/passes.h"

// The result must not depend on the cache sizes of the machine that compiles.
#define EIGEN_NO_CPUID
#include <Eigen/Cholesky>
#include <algorithm>
#include <array>

#include "runtime/support/rounding.h"

namespace npu {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

/// Errors are passed on only among this many weights, since the time goes with its cube. It is a
/// multiple of every usual number of channels.
constexpr Index kMostTogether = 2304;
/// Added to the covariance's diagonal, as a share of it, against fitting the samples' chance.
constexpr float kDamping = 0.02F;
constexpr Index kBlock = 64;

/// Where some of one group's inputs lie in each window.
struct WindowColumns {
  std::span<const std::int16_t> windows;
  Index window_size;
  std::vector<Index> places;

  [[nodiscard]] Index count() const { return std::ssize(windows) / window_size; }
  [[nodiscard]] int at(Index window, Index i) const {
    return windows[window * window_size + places[i]];
  }
};

struct Moments {
  VectorXf mean;
  MatrixXf covariance;  ///< Its lower half.
};

/// So many windows are multiplied at a time, in 32 bits.
constexpr Index kAtOnce = 512;
constexpr Index kTileRows = 4;
constexpr Index kTileColumns = 2;

/// Adds to the lower half of `sums` the products of the rows, each of which has kAtOnce values.
[[gnu::always_inline]] inline void add_products(const std::int16_t* rows, MatrixXf& sums) {
  for (Index j = 0; j < sums.cols(); j += kTileRows) {
    for (Index i = j; i < sums.rows(); i += kTileColumns) {
      std::array<std::int32_t, kTileRows * kTileColumns> tile{};
      for (Index k = 0; k < kAtOnce; ++k) {
        for (Index t = 0; t < std::ssize(tile); ++t)
          tile[t] += rows[(j + t / kTileColumns) * kAtOnce + k] *
                     rows[(i + t % kTileColumns) * kAtOnce + k];
      }
      for (Index t = 0; t < std::ssize(tile); ++t)
        sums(i + t % kTileColumns, j + t / kTileColumns) += static_cast<float>(tile[t]);
    }
  }
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] void add_products_in_avx2(const std::int16_t* rows, MatrixXf& sums) {
  add_products(rows, sums);
}
#endif

void add_products_quickly(const std::int16_t* rows, MatrixXf& sums) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    add_products_in_avx2(rows, sums);
    return;
  }
#endif
  add_products(rows, sums);
}

Moments measure_moments(const WindowColumns& columns, const Reporter& reporter) {
  const Index size = std::ssize(columns.places);
  const Index count = columns.count();
  Eigen::VectorXd totals = Eigen::VectorXd::Zero(size);
  for (Index k = 0; k < count; ++k) {
    for (Index i = 0; i < size; ++i) totals[i] += columns.at(k, i);
  }
  const VectorXf mean = (totals / static_cast<double>(count)).cast<float>();
  // Whole numbers near the means keep the products small, and exact.
  const Eigen::VectorXi centres = mean.cast<int>();
  MatrixXf sums = MatrixXf::Zero(round_up(size, kTileRows), round_up(size, kTileRows));
  std::vector<std::int16_t> rows(sums.rows() * kAtOnce);
  for (Index first = 0; first < count; first += kAtOnce) {
    reporter.check_cancelled();
    // In short strips, since the rows all fall into a few sets of the cache.
    constexpr Index kStrip = 32;
    for (Index strip = 0; strip < kAtOnce; strip += kStrip) {
      for (Index i = 0; i < size; ++i) {
        for (Index k = strip; k < strip + kStrip; ++k)
          rows[i * kAtOnce + k] = static_cast<std::int16_t>(
              first + k < count ? columns.at(first + k, i) - centres[i] : 0);
      }
    }
    add_products_quickly(rows.data(), sums);
  }
  const VectorXf offsets = mean - centres.cast<float>();
  return {mean, sums.topLeftCorner(size, size) / static_cast<float>(count) -
                    offsets * offsets.transpose()};
}

/// With the covariance as L Lᵀ, the error is the sum over k of (Σ_{j ≥ k} e_j L_jk)². Going from
/// the last weight to the first, each is rounded to make its own term small.
class Rounder {
 public:
  Rounder(const FoldedWeights& weights, RoundedWeights& rounded, const Reporter& reporter)
      : weights_(weights), rounded_(rounded), reporter_(reporter) {}

  /// Rounds the weights from `first` on, of `channels` output channels from `first_channel`.
  void round(const WindowColumns& columns, Index first_channel, Index channels, Index first) {
    Moments moments = measure_moments(columns, reporter_);
    const Index size = moments.mean.size();
    // With few windows for so many weights, the covariance is mostly chance.
    const float damping =
        kDamping + 0.1F * static_cast<float>(size) / static_cast<float>(columns.count());
    auto diagonal = moments.covariance.diagonal().array();
    diagonal += damping * (diagonal + 0.25F * diagonal.mean()) + 1.0F / 12;
    const Eigen::LLT<Eigen::Ref<MatrixXf>> factored(moments.covariance);
    MatrixXf& lower = moments.covariance;
    if (factored.info() != Eigen::Success) lower.setIdentity();

    MatrixXf errors(channels, size);  // Wanted less rounded, in steps.
    for (Index end = size; end > 0; end -= kBlock) {
      reporter_.check_cancelled();
      const Index start = std::max<Index>(end - kBlock, 0);
      MatrixXf carried =
          errors.rightCols(size - end) * lower.block(end, start, size - end, end - start);
      for (Index k = end; k-- > start;) {
        for (Index c = 0; c < channels; ++c) {
          const float own =
              round_one(first_channel + c, first + k, carried(c, k - start) / lower(k, k));
          const double left =
              (own * lower(k, k) + carried(c, k - start)) * rounded_.steps[first_channel + c];
          rounded_.error += left * left / static_cast<double>(rounded_.steps.size());
          errors(c, k) = own;
        }
        carried.leftCols(k - start).noalias() +=
            errors.col(k) * lower.row(k).segment(start, k - start);
      }
    }
    const VectorXf drift = errors * moments.mean;
    for (Index c = 0; c < channels; ++c) {
      rounded_.bias[first_channel + c] += drift[c] * rounded_.steps[first_channel + c];
    }
  }

 private:
  /// Returns the weight less what it became.
  float round_one(Index channel, Index k, float correction) {
    const Index at = channel * weights_.depth + k;
    const double wanted = weights_.values[at] / rounded_.steps[channel];
    const bool starts_pair = k + 1 < weights_.depth && weights_.ends_pair[k + 1];
    // Zeros stay, for a pruned model and for the fillers of a transposed convolution.
    const int value =
        wanted == 0 ? 0
                    : round_narrow(wanted + correction, starts_pair ? rounded_.values[at + 1] : 0);
    rounded_.values[at] = static_cast<std::int16_t>(value);
    return static_cast<float>(wanted - value);
  }

  const FoldedWeights& weights_;
  RoundedWeights& rounded_;
  const Reporter& reporter_;
};

void share_biases(const std::vector<int>& node_channels, std::vector<double>& bias) {
  std::vector<double> sums(bias.size());
  std::vector<int> counts(bias.size());
  for (std::size_t i = 0; i < bias.size(); ++i) {
    sums[node_channels[i]] += bias[i];
    ++counts[node_channels[i]];
  }
  for (std::size_t i = 0; i < bias.size(); ++i)
    bias[i] = sums[node_channels[i]] / counts[node_channels[i]];
}

}  // namespace

RoundedWeights round_with_compensation(const FoldedWeights& weights, const std::vector<float>& bias,
                                       int groups, int taps, std::span<const std::int16_t> windows,
                                       const Reporter& reporter) {
  RoundedWeights rounded{std::vector<std::int16_t>(weights.values.size()),
                         choose_narrow_steps(weights, bias),
                         {bias.begin(), bias.end()}};
  Rounder rounder(weights, rounded, reporter);
  const Index group_inputs = weights.depth / taps;
  const Index group_outputs = std::ssize(bias) / groups;
  for (Index group = 0; group < groups; ++group) {
    for (Index end = weights.depth; end > 0; end -= kMostTogether) {
      const Index first = std::max<Index>(end - kMostTogether, 0);
      WindowColumns columns{windows, weights.depth * groups, {}};
      for (Index k = first; k < end; ++k) {
        columns.places.push_back((k / group_inputs * groups + group) * group_inputs +
                                 k % group_inputs);
      }
      rounder.round(columns, group * group_outputs, group_outputs, first);
    }
  }
  share_biases(weights.node_channels, rounded.bias);
  return rounded;
}

}  // namespace npu
