#include "compiler/quantize/quantize.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/raising.h"
#include "compiler/quantize/stated_weights.h"

namespace npu {
namespace {

/// A little above 95, since other pictures give a figure that differs by about this much.
constexpr double kWantedAgreement = 95.7;
constexpr double kWantedDecibels = 35;
/// Where a head finds nothing, its logits' noise is all that there is to go by.
constexpr double kWantedHeadDecibels = 20;
/// Where the output is a picture: about its own rounding at 8 bits, or that of a deep input.
constexpr double kWantedPictureDecibels = 40;
constexpr double kWantedDeepPictureDecibels = 48;
/// One try in the search, in the time of an 8-bit MAC.
constexpr double kTryBudget = 3e12;

bool gives_picture(const Model& model) {
  if (!model.preprocessing || model.outputs.size() != 1) return false;
  const Shape& input = model.inputs[0].shape;
  const Shape& output = model.outputs[0].port.shape;
  const std::size_t channels = input.size() - (model.preprocessing->channels_last ? 1 : 3);
  return std::ranges::equal(input, output, std::less_equal{}) &&
         input[channels] == output[channels];
}

/// Finds the fewest raises that reach the goal or, where none does, that come as near as any.
class WidthSearch {
 public:
  WidthSearch(const Network& network, const Samples& samples, const Judge& judge,
              const Workers& workers)
      : network_(network), judge_(judge), workers_(workers) {
    const Model& model = network.model;
    goal_.sqnr = model.head              ? kWantedHeadDecibels
                 : !gives_picture(model) ? kWantedDecibels
                 : samples.are_pixels    ? kWantedPictureDecibels
                                         : kWantedDeepPictureDecibels;
    // Agreement needs all the pictures that it can get. Noise is steady on a few.
    const double most = std::min(kTryBudget / estimate_wide_cost(model), model.head ? 1e9 : 16);
    const auto count =
        std::min(std::ssize(judge.samples()), std::max<std::ptrdiff_t>(std::lround(most), 4));
    for (int i = 0; i < count; ++i)
      indices_.push_back(static_cast<int>(i * std::ssize(judge.samples()) / count));
  }

  Widths run(Quantized quantized) {
    const Widths least = quantized.widths;
    const auto try_widths = [&](Widths widths) {
      widths.tensors.insert(least.tensors.begin(), least.tensors.end());
      widths.layers.insert(least.layers.begin(), least.layers.end());
      quantized.widths = widths;
      return lower(network_, quantized, workers_);
    };
    if (reaches_goal(measure(try_widths({})))) return quantized.widths;

    const Model wide = try_widths(Widths::all_wide(network_));
    const Accuracy best = measure(wide);
    goal_.agreement = std::min(kWantedAgreement, best.agreement.value_or(100) - 1);
    goal_.sqnr = std::min(goal_.sqnr, best.sqnr - 1);
    const std::vector<Widths> choices =
        order_raises(network_, measure_sensitivities(network_, quantized, wide, judge_, workers_));
    const auto enough = std::partition_point(
        choices.begin(), choices.end() - 1,
        [&](const Widths& widths) { return !reaches_goal(measure(try_widths(widths))); });
    try_widths(*enough);
    return quantized.widths;
  }

 private:
  [[nodiscard]] Accuracy measure(const Model& model) const {
    Accuracy accuracy = judge_.measure(model, indices_, workers_);
    workers_.reporter.detail(fmt::format("with {:.0f}% of the MACs at 16 bits: {}",
                                         100 * wide_share(model), describe(accuracy)));
    return accuracy;
  }

  [[nodiscard]] bool reaches_goal(const Accuracy& accuracy) const {
    return accuracy.agreement ? accuracy.agreement >= goal_.agreement : accuracy.sqnr >= goal_.sqnr;
  }

  const Network& network_;
  const Judge& judge_;
  const Workers& workers_;
  Accuracy goal_{.agreement = kWantedAgreement};
  std::vector<int> indices_;
};

/// A QDQ model's own 16-bit tensors stay so.
Widths add_stated_widths(const Graph& graph, const Network& network, Widths widths) {
  for (int i = 0; i < std::ssize(network.tensors); ++i) {
    const auto stated = graph.quantized.find(network.model.tensors[i].name);
    if (stated != graph.quantized.end() && stated->second.bits > 8) widths.tensors.insert(i);
  }
  return widths;
}

}  // namespace

QuantizedModel quantize_network(const Graph& graph, const Network& network, const Samples& samples,
                                Precision precision, const Widths& least, const Workers& workers) {
  Quantized choices{calibrate(graph, network, samples, workers)};
  make_room_for_residuals(network, choices.ranges);
  if (precision == Precision::kInt16) {
    choices.widths = Widths::all_wide(network);
  } else if (!graph.quantized.empty()) {
    choices.widths = add_stated_widths(graph, network, least);
    keep_stated_weights(network, choices);
  } else {
    if (!samples.are_synthetic && !network.layers.empty()) {
      const auto draft = std::make_shared<const Model>(lower(network, choices, workers));
      choices.weights = round_for_samples(network, draft, samples.for_calibration(), workers);
    }
    choices.widths = least;
  }

  // Made-up pictures hold nothing for a head to find, and a QDQ model has made its own choice.
  const bool searches = precision == Precision::kAuto && !network.layers.empty() &&
                        graph.quantized.empty() && !(samples.are_synthetic && network.model.head);
  const bool checks = !samples.are_synthetic && precision != Precision::kFloat;
  std::vector<Sample> judged;
  std::vector<int> unseen;
  for (int i = 0; (searches || checks) && i < std::ssize(samples.all); ++i) {
    if (samples.is_for_checking(i)) unseen.push_back(static_cast<int>(judged.size()));
    if (samples.is_for_checking(i) || (searches && network.model.head))
      judged.push_back(samples.all[i]);
  }
  std::optional<Judge> judge;
  if (!judged.empty()) judge.emplace(graph, network, judged, workers);
  if (judge && searches)
    choices.widths = WidthSearch(network, samples, *judge, workers).run(choices);

  QuantizedModel result{choices, lower(network, choices, workers), std::nullopt};
  if (judge && checks) result.accuracy = judge->measure(result.model, unseen, workers);
  return result;
}

}  // namespace npu
