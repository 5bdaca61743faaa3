#include "compiler/self_calibration/drift.h"

#include "inspect/verdict.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"

namespace npu {
namespace {

/// The checks take one part in so many of a processor's time.
constexpr int kTimeShare = 32;
/// So many checks may be made ahead of that share.
constexpr int kMostChecksAhead = 24;
constexpr int kUrgentChecks = 8;
constexpr std::size_t kRememberedScenes = 64;
/// In grey levels. People who walk through a picture change it by less.
constexpr double kNewSceneDistance = 12;
constexpr std::chrono::milliseconds kLookInterval{50};

constexpr std::size_t kJudgedChecks = 24;
/// A model has drifted only if this many frames show it, with that many objects where the metric
/// ranks them.
constexpr std::size_t kDecisiveChecks = 8;
constexpr int kDecisiveObjects = 40;
/// In points of agreement, beyond the loss that the compiler aims at or has measured.
constexpr double kAllowedLoss = 3.3;
constexpr double kAllowedDecibels = 6;
/// A share of the larger confidence, and what one or two sure objects have.
constexpr double kAllowedConfidenceShare = 0.2;
constexpr double kAllowedConfidence = 1;

double sum_confidence(const Results& results) {
  Thresholds thresholds = results.model()->thresholds;
  thresholds.score = kTrueScore;
  Detector detector(results.model());
  double sum = 0;
  for (const Detection& each : detector.detect(results, thresholds)) sum += each.score - kTrueScore;
  return sum;
}

}  // namespace

CheckSchedule::Need CheckSchedule::consider(const Frame& frame) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_ || paid_until_ - now > kMostChecksAhead * price_) return Need::kNone;
  next_look_ = now + kLookInterval;
  const Thumbnail thumbnail(frame);
  const bool is_new = std::ranges::none_of(checked_, [&](const Thumbnail& each) {
    return each.distance(thumbnail) < kNewSceneDistance;
  });
  if (!is_new && urgent_checks_ == 0 && now < paid_until_) return Need::kNone;
  if (is_new) checked_.push_back(thumbnail);
  if (checked_.size() > kRememberedScenes) checked_.pop_front();
  // A camera that moves has a new scene in every frame, and its checks must still add up.
  const bool starts_anew = is_new && urgent_checks_ == 0;
  urgent_checks_ = is_new ? kUrgentChecks : std::max(urgent_checks_ - 1, 0);
  return starts_anew ? Need::kCheckNewScene : Need::kCheck;
}

void CheckSchedule::note(Clock::duration taken, bool is_suspect) {
  price_ = kTimeShare * taken;
  paid_until_ = std::max(paid_until_, Clock::now()) + price_;
  if (is_suspect) urgent_checks_ = std::max(urgent_checks_, 1);
}

DriftMeter::DriftMeter(std::shared_ptr<const Model> integer, std::shared_ptr<const Model> floating,
                       double tolerance)
    : integer_(std::move(integer), {"cpu", 1}),
      float_(std::move(floating), {"cpu", 1}),
      tolerance_(tolerance) {}

DriftMeter::Comparison DriftMeter::compare(const Frame& frame) {
  Results wanted;
  Results got;
  float_.run(frame, wanted);
  integer_.run(frame, got);
  const Model& model = integer_.model();
  Comparison comparison;
  if (!model.gives_detections()) {
    const NamedArrays outputs = model_outputs(got);
    for (const auto& [name, array] : model_outputs(wanted)) {
      if (array.type != ElementType::kString) comparison.noise.add(array, outputs.at(name));
    }
    return comparison;
  }
  Truth truth = Truth::of(wanted, model.thresholds);
  if (metric_of(model).ranks_detections) {
    std::erase_if(truth.boxes, [](const Detection& box) { return box.score <= kTrueScore; });
    comparison.float_confidence = sum_confidence(wanted);
    comparison.integer_confidence = sum_confidence(got);
  }
  comparison.objects = static_cast<int>(truth.boxes.size());
  comparison.agreement = Agreement(truth, got);
  return comparison;
}

std::string DriftMeter::find_complaint(const Comparison& sum) const {
  const Model& model = integer_.model();
  const Accuracy compiled = model.check.value_or(AccuracyCheck()).own;
  if (!model.gives_detections()) {
    const double decibels = sum.noise.decibels();
    return decibels < compiled.sqnr - tolerance_ * kAllowedDecibels
               ? fmt::format("its SQNR has fallen to {:.1f} dB", decibels)
               : "";
  }
  const Metric metric = metric_of(model);
  const double larger = std::max(sum.float_confidence, sum.integer_confidence);
  if (std::abs(sum.float_confidence - sum.integer_confidence) >
      tolerance_ * (kAllowedConfidenceShare * larger + kAllowedConfidence))
    return "its scores have moved away from float's";
  const double least = std::max(100 - tolerance_ * (100 - metric.goal + kAllowedLoss), metric.ruin);
  const double agreement = sum.objects > 0 ? sum.agreement.percent(true).value_or(100) : 100;
  return agreement < least ? fmt::format("its agreement with float is {:.1f}", agreement) : "";
}

DriftMeter::Finding DriftMeter::check(const Frame& frame) {
  recent_.push_back(compare(frame));
  // An empty scene says little, so its checks make room before those with objects do.
  if (recent_.size() > kJudgedChecks) {
    const auto empty = std::ranges::find(recent_, 0, &Comparison::objects);
    recent_.erase(empty < recent_.end() - kDecisiveChecks ? empty : recent_.begin());
  }
  Comparison sum;
  for (const Comparison& each : recent_) {
    sum.agreement += each.agreement;
    sum.noise += each.noise;
    sum.objects += each.objects;
    sum.float_confidence += each.float_confidence;
    sum.integer_confidence += each.integer_confidence;
  }
  complaint_ = find_complaint(sum);
  if (complaint_.empty()) return Finding::kAgrees;
  const bool is_full = recent_.size() == kJudgedChecks &&
                       (sum.objects == 0 || sum.objects >= std::ssize(recent_) / 2);
  const bool has_objects = sum.objects >= kDecisiveObjects || is_full;
  return recent_.size() >= kDecisiveChecks && has_objects ? Finding::kDrifted : Finding::kSuspect;
}

}  // namespace npu
