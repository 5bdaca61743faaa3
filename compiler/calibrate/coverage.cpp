#include "compiler/calibrate/calibrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "compiler/calibrate/channels.h"
#include "compiler/calibrate/float_model.h"

namespace npu {
namespace {

constexpr float kWellBeyond = 1.2F;
/// Of four detectors' channels, 96 photographs leave 2% to 4% uncovered, the same ones darkened 10%
/// to 30%, and as many frames of a fixed camera 18% to 57%.
constexpr double kMostUncovered = 0.07;
constexpr std::size_t kFewestSufficient = 16;

/// The largest magnitude in each channel, by tensor.
using ChannelPeaks = std::map<std::string, std::vector<float>>;

ChannelPeaks measure_peaks(const Graph& graph, const std::map<std::string, const Tensor*>& tensors,
                           const std::vector<Sample>& samples, const Workers& workers) {
  std::vector<std::string> names;
  ChannelPeaks peaks;
  for (const auto& [name, tensor] : tensors)
    peaks[names.emplace_back(name)].resize(tensor->shape.back());
  std::mutex mutex;
  run_float_model(graph, names, samples, "survey samples", workers,
                  [&](int /*sample*/, const NamedArrays& values) {
                    for (const auto& [name, tensor] : tensors) {
                      const auto channels = measure_channels(*tensor, values.at(name));
                      const std::lock_guard lock(mutex);
                      std::vector<float>& own = peaks.at(name);
                      for (std::size_t i = 0; i < own.size(); ++i)
                        own[i] = std::max({own[i], channels[i].high, -channels[i].low});
                    }
                  });
  return peaks;
}

}  // namespace

bool own_samples_suffice(const Graph& graph, const Network& network, const SampleSet& samples,
                         const Workers& workers) {
  if (samples.widened.empty()) return true;
  if (samples.own.size() < kFewestSufficient) return false;
  std::map<std::string, const Tensor*> tensors;
  for (const Layer& layer : network.model.layers) {
    const Tensor& output = network.model.tensors[layer.output];
    if (std::holds_alternative<Convolution>(layer.operation) && channel_run(output) > 0 &&
        network.tensors[layer.output].kind == TensorPlan::Kind::kMeasured)
      tensors[output.name] = &output;
  }
  const ChannelPeaks own = measure_peaks(graph, tensors, samples.own, workers);
  double uncovered = 0;
  double all = 0;
  for (const auto& [name, widened] : measure_peaks(graph, tensors, samples.widened, workers)) {
    for (std::size_t i = 0; i < widened.size(); ++i)
      uncovered += widened[i] > kWellBeyond * own.at(name)[i] ? 1 : 0;
    all += static_cast<double>(widened.size());
  }
  workers.reporter.detail(
      fmt::format("widened samples exceed the given ones in {} of {} channels", uncovered, all));
  return uncovered < kMostUncovered * all;
}

}  // namespace npu
