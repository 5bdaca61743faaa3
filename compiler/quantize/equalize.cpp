// Evens out the ranges of a tensor's channels, so that its one scale suits them all.
#include "compiler/quantize/passes.h"

#include <algorithm>
#include <cmath>

#include "runtime/arithmetic/fixed_point.h"

namespace npu {
namespace {

/// A convolution's input that is some channels of the tensor.
struct ReadingInput {
  int layer;
  int input;
};

/// A tensor that a convolution writes, and that only weights read.
struct EqualizedTensor {
  int writer;
  std::vector<ReadingInput> readers{};
  std::vector<ChannelStatistics> channels{};
  /// Statistics of every other sample. Gains are fitted to these and judged on all, so they must
  /// hold for samples that they have not seen.
  std::vector<ChannelStatistics> fitted{};
};

/// Whether the same weights meet the same channels in every row of the view.
bool keeps_channels(const View& view, std::int64_t channels) {
  const auto is_whole = [&](std::int64_t step) { return step % channels == 0; };
  return view.axes.back().is_contiguous() &&
         std::all_of(view.axes.begin(), view.axes.end() - 1, [&](const Axis& axis) {
           return axis.table.empty() ? axis.size == 1 || is_whole(axis.stride)
                                     : std::ranges::all_of(axis.table, is_whole);
         });
}

std::map<int, EqualizedTensor> find_links(const Network& network) {
  const Model& model = network.model;
  std::map<int, EqualizedTensor> links;
  for (int i = 0; i < std::ssize(model.layers); ++i) {
    const Layer& layer = model.layers[i];
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    for (int input = 0; input < std::ssize(layer.inputs); ++input) {
      const View& view = layer.inputs[input];
      if (convolution == nullptr ||
          !keeps_channels(view, model.tensors[view.tensor].shape.back())) {
        links.erase(view.tensor);
      } else if (links.contains(view.tensor)) {
        links.at(view.tensor).readers.push_back({i, input});
      }
    }
    if (convolution == nullptr) continue;
    const Tensor& output = model.tensors[layer.output];
    const LayerPlan& plan = network.layers[i];
    if (convolution->residual) {
      links.erase(convolution->residual->tensor);
    } else if (plan.node_channels.empty() && plan.channel_gains.empty() &&
               output.shape.back() > 1 && channel_run(output) > 0) {
      links[layer.output] = {i};
    }
  }
  for (const int tensor : leaving_tensors(model)) links.erase(tensor);
  return links;
}

/// Calls `visit(output, channel, first, step, taps)` for each output channel of the reader and each
/// channel of the tensor that it reads. The weights between them lie `step` apart from `first`.
template <typename Visit>
void for_each_connection(const Network& network, const ReadingInput& reader, const Visit& visit) {
  const Layer& layer = network.model.layers[reader.layer];
  const auto& convolution = std::get<Convolution>(layer.operation);
  const View& view = layer.inputs[reader.input];
  const std::int64_t channels = network.model.tensors[view.tensor].shape.back();
  const std::int64_t outputs = std::ssize(network.layers[reader.layer].bias);
  const std::int64_t step = count_channels(layer.inputs) / convolution.groups;
  const std::int64_t taps = std::int64_t{convolution.rows.size} * convolution.columns.size;
  const int own = view.channels() / convolution.groups;
  const int before = count_channels({layer.inputs.begin(), layer.inputs.begin() + reader.input});
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t first = view.offset + output / (outputs / convolution.groups) * own;
    for (int i = 0; i < own; ++i) {
      visit(output, ((first + i) % channels + channels) % channels,
            output * taps * step + before + i, step, taps);
    }
  }
}

/// Foresees the noise that rounding the tensor and its readers' weights adds to their sums.
class NoiseModel {
 public:
  NoiseModel(const Network& network, const EqualizedTensor& link)
      : channels_(link.channels), fitted_(link.fitted), reach_(channels_.size()) {
    for (const ReadingInput& reader : link.readers) {
      const std::vector<float>& weights = network.layers[reader.layer].weights;
      const std::size_t base = sums_.size();
      sums_.resize(base + network.layers[reader.layer].bias.size());
      for_each_connection(network, reader,
                          [&](std::int64_t output, std::int64_t channel, std::int64_t first,
                              std::int64_t step, std::int64_t taps) {
                            Connection& each = sums_[base + output].emplace_back(
                                Connection{static_cast<int>(channel), static_cast<float>(taps)});
                            for (std::int64_t tap = 0; tap < taps; ++tap) {
                              const float weight = weights[first + tap * step];
                              each.largest = std::max(each.largest, std::abs(weight));
                              each.squares += weight * weight;
                            }
                          });
    }
    for (const std::vector<Connection>& sum : sums_) {
      const float largest =
          sum.empty() ? 0 : std::ranges::max(sum, {}, &Connection::largest).largest;
      for (const Connection& each : sum) {
        if (largest > 0)
          reach_[each.channel] = std::max<double>(reach_[each.channel], each.largest / largest);
      }
    }
  }

  /// With a strength of 1 all ranges become the same, and with 0 all of the readers' weights.
  [[nodiscard]] std::vector<float> gains(double strength, double most) const {
    double widest = 0;
    for (const ChannelStatistics& channel : fitted_)
      widest = std::max(widest, double{channel.size()});
    std::vector<double> wanted;
    std::size_t top = 0;
    for (std::size_t i = 0; i < fitted_.size(); ++i) {
      const double size = std::max(double{fitted_[i].size()} / widest, 1e-6);
      wanted.push_back(std::pow(std::max(reach_[i], 1e-6), 1 - strength) /
                       std::pow(size, strength));
      if (wanted[i] * double{fitted_[i].size()} > wanted[top] * double{fitted_[top].size()})
        top = i;
    }
    std::vector<float> rounded;
    for (std::size_t i = 0; i < fitted_.size(); ++i) {
      // A channel that was silent all along says nothing of what it may come to.
      const double gain =
          double{fitted_[i].size()} == 0 ? 1 : std::clamp(wanted[i] / wanted[top], 1.0, most);
      rounded.push_back(static_cast<float>(std::round(gain * kUnitGain) / kUnitGain));
    }
    return rounded;
  }

  /// The mean logarithm of the sums' noise, since nothing says which sums matter more.
  [[nodiscard]] double noise(const std::vector<float>& gains) const {
    // Compensated rounding takes much of the weights' share away.
    constexpr double kWeightShare = 0.5;
    Range range;
    for (std::size_t i = 0; i < gains.size(); ++i) {
      range = {std::min<double>(range.low, channels_[i].low * gains[i]),
               std::max<double>(range.high, channels_[i].high * gains[i])};
    }
    const double step = (range.high - range.low) / 255;
    double total = 0;
    for (const std::vector<Connection>& sum : sums_) {
      double squares = 0;
      double largest = 0;
      double power = 0;
      for (const Connection& each : sum) {
        const double gain = gains[each.channel];
        squares += each.squares / (gain * gain);
        largest = std::max(largest, each.largest / gain);
        power += each.taps * channels_[each.channel].power * gain * gain;
      }
      total += std::log(step * step * squares + kWeightShare * std::pow(largest / 127, 2) * power +
                        1e-300);
    }
    return total / static_cast<double>(sums_.size());
  }

 private:
  struct Connection {
    int channel;
    float taps;
    float largest = 0;
    float squares = 0;
  };

  const std::vector<ChannelStatistics>& channels_;
  const std::vector<ChannelStatistics>& fitted_;
  std::vector<std::vector<Connection>> sums_;
  std::vector<double> reach_;  ///< By channel, its largest weight as a share of a sum's largest.
};

/// Whether f(a × x) = a × f(x) for every a above 0, as for Relu.
bool is_homogeneous(const std::optional<Function>& function) {
  if (!function) return true;
  std::vector<float> arguments = {1, -1};
  for (int exponent = -20; exponent <= 20; exponent += 2) {
    arguments.insert(arguments.end(), {std::ldexp(1.0F, exponent), std::ldexp(-1.0F, exponent)});
  }
  const std::vector<float> values = (*function)(arguments);
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (values[i] != values[i % 2] * std::abs(arguments[i])) return false;
  }
  return true;
}

/// Returns no gains where none lower the noise.
std::vector<float> choose_gains(const NoiseModel& model, std::size_t channels, double most) {
  std::vector<float> best;
  double least = model.noise(std::vector(channels, 1.0F)) - 0.05;
  // Strengths stay below 1, so that the weaker a channel was on the samples, the more room it has
  // for others.
  for (const double strength : {0.3, 0.5, 0.65, 0.8}) {
    const std::vector<float> gains = model.gains(strength, most);
    const double noise = model.noise(gains);
    if (!(noise < least)) continue;
    least = noise;
    best = gains;
  }
  return best;
}

void equalize_tensor(Network& network, int tensor, const EqualizedTensor& link) {
  constexpr double kMostInWeights = 4096;
  LayerPlan& writer = network.layers[link.writer];
  const bool folds = is_homogeneous(writer.function);
  const std::vector<float> gains =
      choose_gains(NoiseModel(network, link), link.channels.size(),
                   folds ? kMostInWeights : double{kMaxChannelGain} / kUnitGain);
  if (gains.empty()) return;
  network.model.tensors[tensor].gains = gains;
  if (folds) {
    const std::size_t depth = writer.weights.size() / gains.size();
    for (std::size_t i = 0; i < writer.weights.size(); ++i) writer.weights[i] *= gains[i / depth];
    for (std::size_t i = 0; i < gains.size(); ++i) writer.bias[i] *= gains[i];
  } else {
    writer.channel_gains = gains;
  }
  for (const ReadingInput& reader : link.readers) {
    std::vector<float>& weights = network.layers[reader.layer].weights;
    for_each_connection(network, reader,
                        [&](std::int64_t /*output*/, std::int64_t channel, std::int64_t first,
                            std::int64_t step, std::int64_t taps) {
                          for (std::int64_t tap = 0; tap < taps; ++tap)
                            weights[first + tap * step] /= gains[channel];
                        });
  }
}

}  // namespace

void equalize(Network& network, const std::set<int>& kept, const Survey& survey) {
  // A channel's range is known only from many values.
  constexpr std::int64_t kFewestValues = 256;
  for (auto& [tensor, link] : find_links(network)) {
    if (kept.contains(tensor) || link.readers.empty()) continue;
    const TensorSurvey& seen = survey.tensors.at(tensor);
    if (network.model.tensors[tensor].rows() * std::ssize(seen.samples) < kFewestValues) continue;
    link.channels = seen.merge(0, seen.samples.size());
    link.fitted = seen.merge(0, seen.samples.size(), 2);
    const auto is_sound = [](const ChannelStatistics& channel) {
      return std::isfinite(channel.power);
    };
    const auto is_heard = [](const ChannelStatistics& channel) { return channel.power > 0; };
    if (std::ranges::all_of(link.channels, is_sound) &&
        std::ranges::any_of(link.fitted, is_heard)) {
      equalize_tensor(network, tensor, link);
    }
  }
}

}  // namespace npu
