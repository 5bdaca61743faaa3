#include "compiler/calibrate/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "compiler/calibrate/float_model.h"

namespace npu {
namespace {

/// In a map of so few positions, the largest values are not outliers but the objects themselves.
constexpr std::int64_t kCoarseRows = 2048;
/// More channels share one histogram, and are not clipped once they are equalized.
constexpr std::int64_t kMostCountedChannels = 1024;

constexpr float kWellBeyond = 1.2F;
/// Of four detectors' channels, 96 photographs leave 2% to 4% uncovered, the same ones darkened 10%
/// to 30%, and as many frames of a fixed camera 18% to 57%.
constexpr double kMostUncovered = 0.07;
constexpr std::size_t kFewestSufficient = 16;

bool is_measured(const Graph& graph, const Network& network, std::size_t tensor) {
  return network.tensors[tensor].kind == TensorPlan::Kind::kMeasured &&
         !graph.quantized.contains(network.model.tensors[tensor].name);
}

/// Tensors whose largest values are the point: coarse maps, what leaves the device, and what a
/// softmax reads.
std::set<int> find_unclipped(const Network& network) {
  const Model& model = network.model;
  std::set<int> tensors;
  const auto add = [&](int tensor) { tensors.insert(network.scale_owner(tensor)); };
  std::ranges::for_each(leaving_tensors(model), add);
  for (int i = 0; i < std::ssize(model.tensors); ++i) {
    if (model.tensors[i].rows() <= kCoarseRows) tensors.insert(i);
  }
  for (const Layer& layer : model.layers) {
    if (std::holds_alternative<Softmax>(layer.operation)) add(layer.inputs[0].tensor);
  }
  return tensors;
}

/// The convolutions' outputs whose channels are an axis of their values.
std::set<int> find_channelled(const Model& model) {
  std::set<int> tensors;
  for (const Layer& layer : model.layers) {
    if (std::holds_alternative<Convolution>(layer.operation) &&
        channel_run(model.tensors[layer.output]) > 0)
      tensors.insert(layer.output);
  }
  return tensors;
}

}  // namespace

std::vector<ChannelStatistics> TensorSurvey::merge(std::size_t first, std::size_t end,
                                                   std::size_t step) const {
  std::vector<ChannelStatistics> all(samples.empty() ? 0 : samples[0].size());
  const float share = static_cast<float>(step) / static_cast<float>(end - first);
  for (std::size_t sample = first; sample < end; sample += step) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const ChannelStatistics& more = samples[sample][i];
      all[i] = {std::min(all[i].low, more.low), std::max(all[i].high, more.high),
                all[i].power + more.power * share};
    }
  }
  return all;
}

void Survey::drop_widened() {
  for (auto& [index, tensor] : tensors) tensor.samples.resize(own_samples);
}

bool needs_samples(const Graph& graph, const Network& network) {
  for (std::size_t i = 0; i < network.tensors.size(); ++i) {
    if (is_measured(graph, network, i)) return true;
  }
  return false;
}

Survey survey_samples(const Graph& graph, const Network& network, const SampleSet& samples,
                      const std::set<std::string>& kept,
                      const std::function<void(int sample, NamedArrays& values)>& use,
                      const Workers& workers) {
  const Model& model = network.model;
  const std::vector<Sample> all = samples.all();
  const std::set<int> unclipped = find_unclipped(network);
  const std::set<int> channelled = find_channelled(model);
  Survey survey{samples.own.size()};
  std::multimap<std::string, int> holders;
  for (int i = 0; i < std::ssize(model.tensors); ++i) {
    if (!is_measured(graph, network, i)) continue;
    survey.tensors[i].samples.resize(all.size());
    holders.emplace(model.tensors[i].name, i);
  }
  std::set<std::string> names = kept;
  for (const auto& [name, tensor] : holders) names.insert(name);

  std::vector<std::mutex> locks(model.tensors.size());
  const auto measure = [&](int sample, int index, const ArrayView& value) {
    const std::span values(reinterpret_cast<const float*>(value.bytes), value.size());
    const Tensor& tensor = model.tensors[index];
    const bool by_channel = channelled.contains(index);
    const std::int64_t channels = by_channel ? tensor.shape.back() : 1;
    const std::int64_t run = by_channel ? channel_run(tensor) : value.size();
    TensorSurvey& seen = survey.tensors.at(index);
    seen.samples[sample] = measure_channels(values, channels, run);
    if (unclipped.contains(index) || sample >= std::ssize(samples.own)) return;
    const std::lock_guard lock(locks[index]);
    channels > kMostCountedChannels ? seen.histogram.add(values, 1, value.size())
                                    : seen.histogram.add(values, channels, run);
  };
  run_float_model(graph, {names.begin(), names.end()}, all, "calibrate", workers, use,
                  [&](int sample, const std::string& name, const ArrayView& value) {
                    for (auto [holder, end] = holders.equal_range(name); holder != end; ++holder)
                      measure(sample, holder->second, value);
                    return kept.contains(name);
                  });
  return survey;
}

bool own_samples_suffice(const Network& network, const Survey& survey, Reporter& reporter) {
  if (survey.own_samples < kFewestSufficient) return false;
  double uncovered = 0;
  double all = 0;
  for (const int index : find_channelled(network.model)) {
    if (!survey.tensors.contains(index)) continue;
    const TensorSurvey& tensor = survey.tensors.at(index);
    const std::vector<ChannelStatistics> own = tensor.merge(0, survey.own_samples);
    const std::vector<ChannelStatistics> widened =
        tensor.merge(survey.own_samples, tensor.samples.size());
    for (std::size_t i = 0; i < own.size(); ++i)
      uncovered += widened[i].size() > kWellBeyond * own[i].size() ? 1 : 0;
    all += static_cast<double>(own.size());
  }
  reporter.detail(
      fmt::format("widened samples exceed the given ones in {} of {} channels", uncovered, all));
  return uncovered < kMostUncovered * all;
}

}  // namespace npu
