#include "inspect/verdict.h"

#include <fmt/core.h>

#include "runtime/detections/labels.h"

namespace npu {
namespace {

constexpr double kRuinedDecibels = 10;
constexpr int kEnoughSamples = 16;
constexpr int kEnoughBoxes = 50;
/// Of masks, embeddings or probabilities, which are compared one by one.
constexpr int kDecisiveResults = 3;
/// Faint boxes that nearly tie, as a model with random weights gives, change places at any noise.
/// They show ruin only where the noise is as loud as this.
constexpr double kSuspectDecibels = 20;

/// The user's samples decide, unless they show a head too little to find.
bool shows_ruin(const Model& model) {
  const AccuracyCheck& check = *model.check;
  if (check.own.boxes >= metric_of(model).decisive_results || !check.widened.agreement)
    return is_poor(model, check.own);
  return is_poor(model, check.widened) &&
         (is_poor(model, check.own) || check.widened.sqnr < kSuspectDecibels);
}

std::string counted(int count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

/// Returns nothing where the evidence is not thin.
std::string explain_thin_evidence(const Model& model) {
  const AccuracyCheck& check = *model.check;
  if (check.own.samples == 0) return "there were no real samples";
  if (!check.is_held_out) return "there were too few samples to keep any out";
  if (check.own.samples < kEnoughSamples)
    return fmt::format("fewer than {} samples were kept out", kEnoughSamples);
  const bool detects =
      model.head && (model.head->task() == nullptr || model.head->gives_polygons());
  if (detects && check.own.boxes < kEnoughBoxes)
    return "the samples that were kept out show " + counted(check.own.boxes, "object", "objects");
  if (model.gives_detections() && !model.has_task(TaskHead::Task::kClasses) &&
      check.own.boxes < metric_of(model).decisive_results)
    return "the model finds next to nothing in the samples that were kept out";
  if (is_poor(model, check.widened)) return "the model does poorly on pictures unlike the samples";
  return "";
}

}  // namespace

Metric metric_of(const Model& model) {
  using enum TaskHead::Task;
  if (!model.gives_detections()) return {"decibels"};
  const Head& head = *model.head;
  const auto one_by_one = [](std::string_view name, double ruin, double goal) {
    return Metric{name, ruin, goal, false, false, kDecisiveResults};
  };
  if (head.is(kEmbedding)) return one_by_one("cosine", 90, 99.4);
  // Drawn text is so clear that it survives noise which changes one real character in twenty. A
  // reader also finds a stray character in one photograph of ten, so a few results decide nothing.
  if (head.is(kText))
    return {.name = "characters", .goal = 99.5, .ranks_detections = false, .needs_low_noise = true};
  if (head.is(kMatte) || head.is(kClassMap)) return one_by_one("iou", 70, 98.7);
  // One class has no other to change places with, however wrong its probability is.
  if (head.is(kClasses) && count_classes(model) == 1) return one_by_one("probability", 70, 97.3);
  if (head.is(kClasses)) return {"classes"};
  // Few objects have keypoints, so the samples' figure is less sure.
  if (head.gives_keypoints()) return {"keypoints", 70, 98};
  return {head.gives_masks() ? "masks" : head.gives_polygons() ? "polygons" : "boxes"};
}

std::string describe(const Model& model, const Accuracy& accuracy) {
  std::string decibels = fmt::format("SQNR {:.1f} dB", accuracy.sqnr);
  if (!accuracy.agreement) return decibels;
  const std::string_view metric = metric_of(model).name;
  return fmt::format("agreement with float {:.1f}{}, {}", *accuracy.agreement,
                     metric == "boxes" ? "" : fmt::format(" ({})", metric), decibels);
}

bool is_poor(const Model& model, const Accuracy& accuracy) {
  if (accuracy.samples == 0) return false;
  return accuracy.agreement ? *accuracy.agreement < metric_of(model).ruin
                            : accuracy.sqnr < kRuinedDecibels;
}

Verdict judge_model(const Model& model) {
  if (!model.check) return Verdict::kUnchecked;
  if (shows_ruin(model)) return Verdict::kRuined;
  return explain_thin_evidence(model).empty() ? Verdict::kPassed : Verdict::kThin;
}

std::string describe_verdict(const Model& model) {
  if (!model.check) return "unknown, since it was not checked on any data";
  const auto& [calibration_samples, own, is_held_out, widened] = *model.check;
  std::string text = "unknown on real data";
  if (own.samples > 0) {
    text =
        fmt::format("{}, on {} {}", describe(model, own), counted(own.samples, "sample", "samples"),
                    is_held_out ? "kept out of calibration" : "reused from calibration");
  }
  if (widened.samples > 0) {
    text += fmt::format("; {}, on {} {}synthetic pictures", describe(model, widened),
                        widened.samples, own.samples > 0 ? "altered and " : "");
  }
  if (judge_model(model) == Verdict::kThin)
    text += ". The evidence is thin: " + explain_thin_evidence(model);
  return text;
}

}  // namespace npu
