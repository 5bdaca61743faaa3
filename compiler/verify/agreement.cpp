#include "compiler/verify/agreement.h"

#include <algorithm>
#include <cmath>

#include "compiler/head/float_decoder.h"
#include "compiler/support/statistics.h"
#include "inspect/verdict.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr float kFaintScore = 0.005F;
/// Below this, a detection is hardly ever a true one's match, and its mask is not worth making.
constexpr float kDetailedScore = 0.1F;
/// What is read with less confidence is mostly no text, and changes at any noise.
constexpr float kLegibleScore = 0.6F;
/// For keypoints other than COCO's, such as a face's: those of an elbow or a wrist, nearly.
constexpr double kKeypointSigma = 0.05;
/// A class counts by its area up to this share of the picture, so that specks do not decide.
constexpr double kFullArea = 0.05;
/// Is added to both of two probabilities that are compared, so that tiny ones count as equal.
constexpr double kNegligibleScore = 0.05;

bool has_details(const Head& head) {
  return head.gives_masks() || head.gives_keypoints() || head.gives_polygons();
}

std::vector<Instance> to_instances(const std::vector<Annotation>& annotations, bool are_true) {
  std::vector<Instance> instances;
  for (const Annotation& each : annotations) {
    for (Keypoint& point : instances.emplace_back(Instance::of(each)).keypoints) {
      if (are_true && point.score < 0.5F) point.score = 0;
    }
  }
  return instances;
}

std::vector<Instance> to_instances(const std::vector<Detection>& boxes) {
  std::vector<Instance> instances;
  instances.reserve(boxes.size());
  for (const Detection& box : boxes) instances.push_back({box});
  return instances;
}

double compare_embeddings(const std::vector<float>& a, const std::vector<float>& b) {
  if (a == b) return 1;
  return a.size() == b.size() ? std::max(cosine(a, b), 0.0) : 0;
}

/// The thresholds under which agreement is measured. A head that needs no suppression gets none.
Thresholds judging(float score, const Thresholds& own) {
  return {score, std::max(own.iou, Thresholds().iou), Thresholds().max_detections};
}

}  // namespace

Truth Truth::of(const Results& results, const Thresholds& thresholds) {
  const Model& model = *results.model();
  const bool ranks = metric_of(model).ranks_detections;
  Truth truth;
  if (!ranks || has_details(*model.head)) {
    const float score = model.has_task(TaskHead::Task::kText) ? kLegibleScore
                        : ranks                               ? kTrueScore
                                                              : 0;
    truth.confident = annotate_all(results, judging(score, thresholds), {.is_multi_label = true});
  }
  if (ranks)
    truth.boxes = Detector(results.model())
                      .detect(results, judging(kFaintScore, thresholds), {.is_multi_label = true});
  for (std::size_t i = 0; !ranks && i < truth.confident.size(); ++i)
    truth.boxes.push_back(truth.confident[i].detection);
  return truth;
}

Agreement::Agreement(const Truth& truth, const Results& results) {
  const Model& model = *results.model();
  const Head& head = *model.head;
  const ClassChoice all{.is_multi_label = true};
  if (!metric_of(model).ranks_detections) {
    add_one_by_one(head, truth.confident, annotate_all(results, judging(0, model.thresholds), all),
                   results.fit);
    return;
  }
  boxes_.count_all();
  boxes_.add(
      to_instances(truth.boxes),
      to_instances(
          Detector(results.model()).detect(results, judging(0.001F, model.thresholds), all)));
  if (!has_details(head)) return;
  details_ = PrecisionMeter(head.gives_masks()       ? Compared::kMasksOrBoxes
                            : head.gives_keypoints() ? Compared::kKeypoints
                                                     : Compared::kPolygons,
                            kKeypointSigma);
  details_.count_all();
  details_.add(
      to_instances(truth.confident, true),
      to_instances(annotate_all(results, judging(kDetailedScore, model.thresholds), all), false));
}

void Agreement::add_one_by_one(const Head& head, const std::vector<Annotation>& truth,
                               const std::vector<Annotation>& found, const Fit& fit) {
  std::map<int, std::array<Annotation, 2>> pairs;
  for (const Annotation& each : truth) pairs[each.detection.class_id][0] = each;
  for (const Annotation& each : found) pairs[each.detection.class_id][1] = each;
  for (const auto& [class_id, pair] : pairs) {
    const auto& [wanted, got] = pair;
    if (head.gives_masks()) {
      const auto [shared, own, other] =
          count_marks(Instance::of(wanted).mask, Instance::of(got).mask);
      const auto all = static_cast<double>(std::max<std::int64_t>(own + other - shared, 1));
      const double weight = std::min(all, kFullArea * fit.source_width * fit.source_height);
      weight_ += weight;
      sum_ += weight * static_cast<double>(shared) / all;
    } else if (wanted.text) {
      const std::string& text = wanted.text->characters;
      const auto bytes = static_cast<double>(text.size());
      const auto edits =
          static_cast<double>(edit_distance(text, got.text.value_or(Text()).characters));
      weight_ += bytes;
      sum_ += std::max(bytes - edits, 0.0);
    } else if (!wanted.embedding.empty()) {
      weight_ += 1;
      sum_ += compare_embeddings(wanted.embedding, got.embedding);
    } else if (head.is(TaskHead::Task::kClasses)) {
      weight_ += kNegligibleScore + std::max(wanted.detection.score, got.detection.score);
      sum_ += kNegligibleScore + std::min(wanted.detection.score, got.detection.score);
    }
  }
}

Agreement& Agreement::operator+=(const Agreement& other) {
  boxes_ += other.boxes_;
  details_ += other.details_;
  sum_ += other.sum_;
  weight_ += other.weight_;
  return *this;
}

std::optional<double> Agreement::percent(bool weighs_boxes) const {
  if (weight_ > 0) return 100 * sum_ / weight_;
  std::optional<double> lowest;
  for (const PrecisionMeter* meter : {&boxes_, &details_}) {
    if (const std::optional<AveragePrecision> precision = meter->result())
      lowest = std::min(lowest.value_or(HUGE_VAL),
                        weighs_boxes ? precision->over_boxes : precision->over_thresholds);
  }
  return lowest;
}

}  // namespace npu
