// Which tensors and weights get 16 bits.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/passes.h"
#include "inspect/verdict.h"
#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

/// Where the samples show hardly an object, or only a few moments, they say less about the real
/// boxes, so the margin is wider.
constexpr double kFewObjectsAgreement = 99;
constexpr std::ptrdiff_t kFewestObjects = 20;
/// That margin is not worth more than this share of the MACs. Beyond it, a smaller one will do.
constexpr double kAffordableShare = 0.25;
constexpr double kLeastAgreement = 95.7;
/// A model that misses even that within the share is noisy, and loses more on other pictures.
constexpr double kNoisyAgreement = 96.7;
/// The share where the samples are a stream's first moments. With a quarter, the rest of the stream
/// agrees three or four points less.
constexpr double kGlimpsesShare = 0.5;
/// Synthetic pictures alone can show a model that needs 16 bits badly, but not the last points.
constexpr double kSyntheticAgreement = 94;
constexpr double kWantedDecibels = 35;
/// Where a head finds nothing, its logits' noise is all that there is to go by.
constexpr double kWantedHeadDecibels = 20;
/// Where the output is a picture: about its own rounding at 8 bits, or that of a deep input.
constexpr double kWantedPictureDecibels = 40;
constexpr double kWantedDeepPictureDecibels = 48;
/// The cost of one try in the search, in the time of an 8-bit MAC.
constexpr double kTryBudget = 3e12;
constexpr std::ptrdiff_t kFewestTried = 4;

bool gives_picture(const Model& model) {
  if (!model.preprocessing || model.outputs.size() != 1) return false;
  const Shape& input = model.inputs[0].shape;
  const Shape& output = model.outputs[0].port.shape;
  const std::size_t channels = input.size() - (model.preprocessing->channels_last ? 1 : 3);
  return std::ranges::equal(input, output, std::less_equal{}) &&
         input[channels] == output[channels];
}

enum class Measure : std::uint8_t { kWeights, kMacs };

double share_of_wide(const Network& network, const Widths& widths, Measure measure) {
  double wide = 0;
  double all = 0;
  for (int i = 0; i < std::ssize(network.layers); ++i) {
    const auto count = static_cast<double>(measure == Measure::kMacs
                                               ? count_macs(network.model, network.model.layers[i])
                                               : std::ssize(network.layers[i].weights));
    all += count;
    if (is_wide(network, i, widths)) wide += count;
  }
  return all > 0 ? wide / all : 1;
}

/// `judge` has the samples, the user's first.
double choose_agreement(const Metric& metric, const SampleSet& samples, const Judge& judge,
                        const QuantizeOptions& options) {
  if (!metric.ranks_detections) return metric.goal;
  if (options.has_glimpses) return kFewObjectsAgreement;
  if (samples.own.empty()) return kSyntheticAgreement;
  std::ptrdiff_t objects = 0;
  for (std::size_t i = 0; i < samples.own.size(); ++i) {
    objects += std::ranges::count_if(
        judge.float_boxes(i), [](const Detection& box) { return box.score > Thresholds().score; });
  }
  return samples.widened.empty() || objects >= kFewestObjects ? metric.goal : kFewObjectsAgreement;
}

/// Up to `most` indices, evenly spread from `first` up to `end`.
std::vector<int> spread_indices(std::ptrdiff_t first, std::ptrdiff_t end, std::ptrdiff_t most) {
  std::vector<int> indices(std::min(end - first, most));
  for (std::ptrdiff_t i = 0; i < std::ssize(indices); ++i)
    indices[i] = static_cast<int>(first + i * (end - first) / std::ssize(indices));
  return indices;
}

class WidthSearch {
 public:
  WidthSearch(const Network& network, const Quantized& quantized, const QuantizeOptions& options,
              const Samples& samples, const Judge& judge, const Workers& workers)
      : network_(network),
        options_(options),
        judge_(judge),
        workers_(workers),
        metric_(metric_of(network.model)),
        are_pixels_(samples.are_pixels),
        quantized_(quantized),
        least_(quantized.widths),
        exact_input_(find_exact_input()) {
    const Model& model = network.model;
    goal_.agreement = choose_agreement(metric_, samples.calibration, judge, options);
    goal_.sqnr = metric_.needs_low_noise    ? kWantedDecibels
                 : model.gives_detections() ? kWantedHeadDecibels
                 : !gives_picture(model)    ? kWantedDecibels
                 : samples.are_pixels       ? kWantedPictureDecibels
                                            : kWantedDeepPictureDecibels;
    // Agreement needs all the pictures that it can get. Noise is steady on a few.
    const double most =
        std::min(kTryBudget / estimate_wide_cost(model), model.gives_detections() ? 1e9 : 16);
    const auto count = std::max<std::ptrdiff_t>(std::lround(most), kFewestTried);
    const std::ptrdiff_t own = std::ssize(samples.calibration.own);
    const std::ptrdiff_t all = std::ssize(judge.samples());
    if (model.gives_detections() || own == 0 || own == all) {
      groups_ = {spread_indices(0, all, count)};
    } else {
      groups_ = {spread_indices(0, own, count), spread_indices(own, all, kFewestTried)};
    }
  }

  Widths run() {
    // Glimpses lack the stream's rare objects, so no figure on them vouches for fewer bits.
    const bool spends_all = options_.has_glimpses && metric_.ranks_detections;
    if (is_enough(least_) && !spends_all) return least_;
    const Accuracy best = choose_medium_layers();
    const Model wide = lower_with(settle(Widths::all_wide(network_)));
    const std::vector<Widths> choices =
        order_raises(network_, measure_sensitivities(network_, quantized_, wide, judge_, workers_),
                     least_.medium_layers);
    const auto first_enough = [&](auto first, auto last) {
      return std::partition_point(first, last,
                                  [&](const Widths& widths) { return !is_enough(settle(widths)); });
    };
    if (!best.agreement || !metric_.ranks_detections || options_.least_wide_weights > 0)
      return settle(*first_enough(choices.begin(), choices.end() - 1));
    const double affordable = spends_all ? kGlimpsesShare : kAffordableShare;
    const auto last_affordable =
        std::partition_point(choices.begin() + 1, choices.end(),
                             [&](const Widths& widths) {
                               return share_of_wide(network_, settle(widths), Measure::kMacs) <=
                                      affordable;
                             }) -
        1;
    const auto enough =
        spends_all ? last_affordable : first_enough(choices.begin(), last_affordable);
    if (enough != last_affordable) return settle(*enough);
    const double full_goal = *goal_.agreement;
    goal_.agreement = std::min(full_goal, kLeastAgreement);
    // Agreement wavers by half a point from one choice to the next, so a narrower one may vouch.
    if (best_agreement_ >= goal_.agreement || is_enough(settle(*enough))) return settle(*enough);
    goal_.agreement = std::min(full_goal, kNoisyAgreement);
    return settle(*first_enough(std::min(enough + 1, choices.end() - 1), choices.end() - 1));
  }

 private:
  /// Adds the widths that a script or the model has fixed beforehand.
  [[nodiscard]] Widths settle(Widths widths) const {
    widths.tensors.insert(least_.tensors.begin(), least_.tensors.end());
    widths.layers.insert(least_.layers.begin(), least_.layers.end());
    widths.medium_layers = least_.medium_layers;
    widths.centered = least_.centered;
    if (exact_input_) widths.tensors.erase(*exact_input_);
    return pin_widths(network_, options_.layer_bits, widths);
  }

  [[nodiscard]] bool reaches(const Accuracy& accuracy, const Accuracy& goal) const {
    const bool is_quiet = accuracy.sqnr >= goal.sqnr;
    return accuracy.agreement
               ? accuracy.agreement >= goal.agreement && (is_quiet || !metric_.needs_low_noise)
               : is_quiet;
  }

  Model lower_with(const Widths& widths) {
    quantized_.widths = widths;
    return lower(network_, quantized_, workers_);
  }

  bool is_enough(const Widths& widths) {
    if (share_of_wide(network_, widths, Measure::kWeights) < options_.least_wide_weights)
      return false;
    const Accuracy accuracy = measure(lower_with(widths));
    best_agreement_ = std::max(best_agreement_, accuracy.agreement.value_or(0));
    return reaches(accuracy, goal_);
  }

  /// Allows the medium kernel in as many layers as leave the goal within reach. It may use up half
  /// of the agreement that there is to spare, and the rest is for layers of 8 bits. The goal is
  /// lowered where not even the wide kernel comes well above it. Returns the best that was seen.
  Accuracy choose_medium_layers() {
    const double slack = metric_.ranks_detections ? 1 : (100 - metric_.goal) / 2;
    const auto lower_goal_to = [&](const Accuracy& best) {
      goal_.agreement = std::min(goal_.agreement.value_or(0), best.agreement.value_or(100) - slack);
      goal_.sqnr = std::min(goal_.sqnr, best.sqnr - 1);
      return best;
    };
    const auto halfway_to = [&](double best) {
      Accuracy goal = goal_;
      goal.agreement = (goal.agreement.value_or(0) + best) / 2;
      return goal;
    };
    const std::set<int> allowed = list_medium_layers();
    for (const int layer : allowed) least_.centered.insert(network_.model.layers[layer].output);
    const auto all_wide_but = [&](std::set<int> medium_layers) {
      least_.medium_layers = std::move(medium_layers);
      return settle(Widths::all_wide(network_));
    };
    // The wide kernel is slow to try, and cannot change the choice where the medium one does well.
    // Among boxes, it is not worth its time for more than a noisy model is asked to reach.
    Accuracy enough = halfway_to(100);
    if (metric_.ranks_detections)
      enough.agreement = std::min(goal_.agreement.value_or(0), kNoisyAgreement) + slack;
    const Accuracy all_medium = measure(lower_with(all_wide_but(allowed)));
    if (allowed.empty() || (reaches(all_medium, enough) && all_medium.sqnr - 1 >= goal_.sqnr))
      return lower_goal_to(all_medium);
    const Accuracy best = lower_goal_to(measure(lower_with(Widths::all_wide(network_))));
    const Accuracy goal = halfway_to(best.agreement.value_or(100));
    if (reaches(all_medium, goal)) return best;
    const Model medium = lower_with(all_wide_but(allowed));
    const std::vector<int> order =
        order_medium_layers(lower_with(all_wide_but({})), medium, judge_, workers_);
    const auto end = std::ranges::partition_point(order, [&](const int& last) {
      return reaches(measure(lower_with(all_wide_but({order.data(), &last + 1}))), goal);
    });
    least_.medium_layers = {order.begin(), end};
    return best;
  }

  /// The picture's tensor, if its 8 bits hold every pixel as it is.
  [[nodiscard]] std::optional<int> find_exact_input() const {
    const Model& model = network_.model;
    if (!are_pixels_ || !model.preprocessing || options_.least_wide_weights > 0)
      return std::nullopt;
    const std::vector<Upload>& uploads = model.segments[0].uploads;
    const auto upload = std::ranges::find(uploads, model.inputs[0].name, &Upload::name);
    if (upload == uploads.end()) return std::nullopt;
    const Tensor tensor = assign_scales(network_, quantized_.ranges, {})[upload->view.tensor];
    for (int channel = 0; channel < model.preprocessing->channels(); ++channel) {
      for (const int pixel : {0, 1, 255}) {
        const float value = model.preprocessing->normalize(pixel, channel);
        if (std::abs(dequantize(pixel, tensor) - value) > tensor.scale / 256) return std::nullopt;
      }
    }
    return upload->view.tensor;
  }

  /// All layers but those for which a script asks 16 bits, and those that read a deep input.
  [[nodiscard]] std::set<int> list_medium_layers() const {
    std::set<int> deep;
    for (const Upload& upload : network_.model.segments[0].uploads) {
      if (!are_pixels_) deep.insert(upload.view.tensor);
    }
    std::set<int> medium_layers;
    for (int i = 0; i < std::ssize(network_.layers) && options_.least_wide_weights == 0; ++i) {
      const Layer& layer = network_.model.layers[i];
      if (std::ranges::any_of(tensors_read(layer), [&](int read) { return deep.contains(read); })) {
        // Moving its values about leaves an input as deep as it was.
        if (std::holds_alternative<Rearrange>(layer.operation)) deep.insert(layer.output);
      } else if (!options_.layer_bits.contains(i) || options_.layer_bits.at(i) == 8) {
        medium_layers.insert(i);
      }
    }
    return medium_layers;
  }

  [[nodiscard]] Accuracy measure(const Model& model) const {
    Accuracy accuracy = judge_.measure(model, groups_[0], workers_);
    if (groups_.size() > 1)
      accuracy.sqnr = std::min(accuracy.sqnr, judge_.measure(model, groups_[1], workers_).sqnr);
    workers_.reporter.detail(fmt::format("with {:.0f}% of the MACs at 16 bits: {}",
                                         100 * wide_share(model), describe(model, accuracy)));
    return accuracy;
  }

  const Network& network_;
  const QuantizeOptions& options_;
  const Judge& judge_;
  const Workers& workers_;
  Metric metric_;
  bool are_pixels_;
  Quantized quantized_;
  Widths least_;
  std::optional<int> exact_input_;
  Accuracy goal_;
  double best_agreement_ = 0;  ///< The highest among the choices tried so far.
  /// Groups of samples. Without a head, the user's are measured apart from widened ones, whose
  /// stronger signal would hide their noise.
  std::vector<std::vector<int>> groups_;
};

}  // namespace

Widths search_widths(const Network& network, const Quantized& quantized,
                     const QuantizeOptions& options, const Samples& samples, const Judge& judge,
                     const Workers& workers) {
  return WidthSearch(network, quantized, options, samples, judge, workers).run();
}

}  // namespace npu
