#include "compiler/quantize/gate.h"

#include <algorithm>

#include "compiler/verify/compare.h"

namespace npu {
namespace {

constexpr double kRuinedAgreement = 70;
constexpr double kRuinedDecibels = 10;
constexpr int kEnoughSamples = 16;
constexpr int kEnoughBoxes = 50;
/// Fewer may all be lost by chance.
constexpr int kDecisiveBoxes = 10;
/// Faint boxes that nearly tie, as a model with random weights gives, change places at any noise.
/// They show ruin only where the noise is as loud as this.
constexpr double kSuspectDecibels = 20;

bool is_poor(const Accuracy& accuracy) {
  if (accuracy.samples == 0) return false;
  return accuracy.agreement ? *accuracy.agreement < kRuinedAgreement
                            : accuracy.sqnr < kRuinedDecibels;
}

/// The user's samples decide, unless they show a head too little to find.
bool shows_ruin(const AccuracyCheck& check) {
  if (check.own.boxes >= kDecisiveBoxes || !check.widened.agreement) return is_poor(check.own);
  return is_poor(check.widened) && (is_poor(check.own) || check.widened.sqnr < kSuspectDecibels);
}

std::string counted(int count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

/// Empty where it is not thin.
std::string explain_thin_evidence(const Model& model) {
  const AccuracyCheck& check = *model.check;
  if (check.own.samples == 0) return "there were no real samples";
  if (!check.is_held_out) return "there were too few samples to keep any out";
  if (check.own.samples < kEnoughSamples)
    return fmt::format("fewer than {} samples were kept out", kEnoughSamples);
  const bool detects = model.head && !std::holds_alternative<Classifier>(*model.head);
  if (detects && check.own.boxes < kEnoughBoxes)
    return "the samples that were kept out show " + counted(check.own.boxes, "object", "objects");
  if (is_poor(check.widened)) return "the model does poorly on pictures unlike the samples";
  return "";
}

std::string list_worst_layers(const Graph& graph, const Model& model, const Samples& samples,
                              const Workers& workers) {
  std::vector<Sample> failed =
      is_poor(model.check->own) ? samples.check.own : samples.check.widened;
  failed.resize(std::min<std::size_t>(failed.size(), 8));
  std::vector<TensorError> errors =
      compare_tensors(graph, std::make_shared<const Model>(model), "cpu", failed, workers);
  std::ranges::stable_sort(errors, {},
                           [](const TensorError& error) { return error.own.decibels(); });
  errors.resize(std::min<std::size_t>(errors.size(), 5));
  std::string text;
  for (const TensorError& error : errors) {
    const Tensor& tensor = model.tensors[error.tensor];
    text += fmt::format("\n  {}: {:.1f} dB on its own, at {} bits", name_of(model, error),
                        error.own.decibels(), tensor.bits);
  }
  return text;
}

}  // namespace

Verdict judge_model(const Model& model) {
  if (!model.check) return Verdict::kUnchecked;
  if (shows_ruin(*model.check)) return Verdict::kRuined;
  return explain_thin_evidence(model).empty() ? Verdict::kPassed : Verdict::kThin;
}

std::string describe_verdict(const Model& model) {
  if (!model.check) return "unknown, since it was not checked on any data";
  const auto& [calibration_samples, own, is_held_out, widened] = *model.check;
  std::string text = "unknown on real data";
  if (own.samples > 0) {
    text = fmt::format("{}, on {} {}", describe(own), counted(own.samples, "sample", "samples"),
                       is_held_out ? "kept out of calibration" : "reused from calibration");
  }
  if (widened.samples > 0) {
    text += fmt::format("; {}, on {} {}synthetic pictures", describe(widened), widened.samples,
                        own.samples > 0 ? "altered and " : "");
  }
  if (judge_model(model) == Verdict::kThin)
    text += ". The evidence is thin: " + explain_thin_evidence(model);
  return text;
}

std::optional<Error> find_ruin(const Graph& graph, const Model& model, const Samples& samples,
                               const Workers& workers) {
  if (judge_model(model) != Verdict::kRuined) return std::nullopt;
  const bool can_widen =
      std::ranges::any_of(model.layers, [&](const Layer& layer) { return !is_wide(model, layer); });
  return Error(
      fmt::format("quantization has ruined the model: {}. The layers that lose the most:{}",
                  describe_verdict(model), list_worst_layers(graph, model, samples, workers)),
      fmt::format(
          "Check that --calib holds inputs like the real ones, and that --mean and --std fit the "
          "model. {} --force writes it as it is.",
          can_widen ? "Try --precision auto or int16."
                    : "--end-nodes can cut the worst layers off."));
}

}  // namespace npu
