// How much of the frame before a camera's stream may keep.
//
// Each sample is run after a smudged copy of itself, in which its faint and small things are lost.
// The results show whether the thresholds let those through.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/data/augment.h"
#include "compiler/quantize/passes.h"
#include "compiler/quantize/quantize.h"
#include "compiler/verify/device_model.h"
#include "compiler/verify/noise.h"
#include "runtime/heads/outputs.h"

namespace npu {
namespace {

/// As shares of each tensor's deviation. Larger ones save little more, since what moves has to be
/// computed anyway.
constexpr std::array kThresholds = {0.22F, 0.16F, 0.11F, 0.08F, 0.05F};
/// An upload gets this share of the threshold. Faint objects are the most easily lost there.
constexpr float kUploadShare = 0.22F;
/// The cost of one try, in the time of an 8-bit MAC.
constexpr double kReuseBudget = 6e11;
constexpr int kFewestPairs = 4;
constexpr int kMostPairs = 32;
constexpr int kMostPairsForNoise = 8;  ///< Noise is steadier than agreement.
constexpr std::size_t kFewestPairBoxes = 100;
/// A model that reuses may fall behind one that sees a camera's noise by this many decibels, or by
/// this share of what the metric's goal allows.
constexpr double kAllowedDecibels = 1;
constexpr double kAllowedShare = 0.5;

/// The mean over the channels of their variances, in squared steps, on a sample of the pixels.
double measure_variance(int index, const Memory& memory) {
  constexpr std::int64_t kMostPixels = 256;
  const Tensor& tensor = memory.tensors[index];
  const std::int64_t channels = tensor.shape.back();
  const std::int64_t rows = tensor.rows();
  const std::int64_t count = std::min(rows, kMostPixels);
  std::vector<double> sums(channels);
  double squares = 0;
  memory.with_elements(index, [&](const auto* elements) {
    for (std::int64_t i = 0; i < count; ++i) {
      // A large prime step visits all rows and columns alike.
      const auto* pixel = elements + i * 1000003 % rows * channels;
      for (std::int64_t k = 0; k < channels; ++k) {
        sums[k] += pixel[k];
        squares += static_cast<double>(pixel[k]) * pixel[k];
      }
    }
  });
  for (const double sum : sums) squares -= sum * sum / static_cast<double>(count);
  return std::max(squares, 0.0) / static_cast<double>(count * channels);
}

class ReuseTrial {
 public:
  /// The model's own results on the samples are the truth.
  ReuseTrial(const Model& model, const Preprocessing& steps, const std::vector<Sample>& all,
             const Workers& workers)
      : workers_(workers) {
    const auto count = static_cast<std::size_t>(
        std::clamp<double>(kReuseBudget / estimate_wide_cost(model), kFewestPairs,
                           model.gives_detections() ? kMostPairs : kMostPairsForNoise));
    for (std::size_t i = 0; i < std::min(count, all.size()); ++i)
      samples_.push_back(all[i * all.size() / std::min(count, all.size())]);
    noisy_ = smudged_ = samples_;
    references_.resize(samples_.size());
    variances_.assign(samples_.size(), std::vector<double>(model.tensors.size()));
    const InputSpec spec{model.inputs, steps};
    run_device_model(
        std::make_shared<const Model>(model), samples_, "try reuse", workers,
        [&](int i, const Results& results) {
          references_[i] = make_reference(results);
          const NamedArrays sample = samples_[i].load();
          const Array& picture = sample.at(model.inputs[0].name);
          noisy_[i] = from_pixels("", add_sensor_noise(picture, steps, false, i), spec);
          smudged_[i] = from_pixels("", add_sensor_noise(picture, steps, true, i), spec);
        },
        [&](int i, int tensor, const Memory& memory) {
          variances_[i][tensor] = measure_variance(tensor, memory);
        });
    if (metric_of(model).ranks_detections) keep_true_boxes(references_, kFewestPairBoxes);
  }

  /// `share` is of each tensor's deviation.
  void set_thresholds(Model& model, float share) const {
    for (std::size_t i = 0; i < model.tensors.size(); ++i) {
      double variance = 0;
      for (const std::vector<double>& each : variances_)
        variance += each[i] / static_cast<double>(variances_.size());
      Tensor& tensor = model.tensors[i];
      tensor.reuse_threshold =
          tensor.bits < 32 ? share * static_cast<float>(std::sqrt(variance)) : 0;
    }
    for (const Segment& segment : model.segments) {
      for (const Upload& upload : segment.uploads)
        model.tensors[upload.view.tensor].reuse_threshold *= kUploadShare;
    }
    for (const int tensor : leaving_tensors(model)) model.tensors[tensor].reuse_threshold = 0;
  }

  [[nodiscard]] Accuracy measure_noise(const Model& model) const {
    return measure(model, [&](DeviceModel& device, int i, int worker) {
      return device.run(worker, noisy_[i]);
    });
  }

  [[nodiscard]] Accuracy measure_reuse(const Model& model) const {
    std::vector<std::optional<History>> histories(workers_.jobs);
    return measure(model, [&](DeviceModel& device, int i, int worker) {
      std::optional<History>& history = histories[worker];
      if (!history) history.emplace(Reuse::kLossy);
      history->forget();
      device.run(worker, smudged_[i], {}, &*history);
      return device.run(worker, samples_[i], {}, &*history);
    });
  }

 private:
  static Reference make_reference(const Results& results) {
    const Model& model = *results.model();
    if (model.gives_detections()) return {.truth = Truth::of(results, model.thresholds)};
    return {model_outputs(results)};
  }

  Accuracy measure(const Model& model,
                   const std::function<Results(DeviceModel&, int sample, int worker)>& run) const {
    DeviceModel device(std::make_shared<const Model>(model), workers_);
    std::vector<Agreement> agreements(samples_.size());
    std::vector<Noise> noises(samples_.size());
    workers_for_streams(model, workers_)
        .for_each("try reuse", static_cast<int>(samples_.size()), [&](int i, int worker) {
          const Results results = run(device, i, worker);
          if (model.gives_detections()) {
            agreements[i] = Agreement(references_[i].truth, results);
            return;
          }
          for (const auto& [name, array] : model_outputs(results))
            noises[i].add(references_[i].values.at(name), array);
        });
    for (std::size_t i = 1; i < samples_.size(); ++i) {
      agreements[0] += agreements[i];
      noises[0] += noises[i];
    }
    return {.agreement = agreements[0].percent(true), .sqnr = noises[0].decibels()};
  }

  const Workers& workers_;
  std::vector<Sample> samples_;
  std::vector<Sample> noisy_;
  std::vector<Sample> smudged_;
  std::vector<Reference> references_;
  std::vector<std::vector<double>> variances_;  ///< By sample and tensor.
};

}  // namespace

void choose_reuse_thresholds(Model& model, const Samples& samples, const Workers& workers) {
  if (!model.preprocessing || !samples.span_bytes || model.layers.empty() ||
      count_held_bytes(model) > kMaxHeldBytes)
    return;
  const ReuseTrial trial(model, *model.preprocessing, samples.calibration.all(), workers);
  const Accuracy noisy = trial.measure_noise(model);
  // Where a head finds nothing at all, nothing shows what reuse would lose.
  if (model.gives_detections() && !noisy.agreement) return;
  const double allowed = kAllowedShare * (100 - metric_of(model).goal);
  float hopeless = 1;  // Thresholds from this one up are known to fail.
  for (const float threshold : kThresholds) {
    if (threshold >= hopeless) continue;
    trial.set_thresholds(model, threshold);
    const Accuracy reusing = trial.measure_reuse(model);
    const double got = reusing.agreement.value_or(reusing.sqnr);
    const double usual = noisy.agreement.value_or(noisy.sqnr);
    workers.reporter.detail(
        fmt::format("reuse at a threshold of {} gives {} {:.1f}, and a camera's noise {:.1f}",
                    threshold, noisy.agreement ? "agreement" : "an SQNR of", got, usual));
    if (got >= usual - (noisy.agreement ? allowed : kAllowedDecibels)) return;
    // Noise falls about as the threshold does. Twice that is more than can be hoped for.
    if (!noisy.agreement)
      hopeless =
          2 * threshold * static_cast<float>(std::pow(10, (got - usual + kAllowedDecibels) / 20));
  }
  trial.set_thresholds(model, 0);
}

}  // namespace npu
