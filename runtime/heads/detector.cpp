#include "runtime/heads/detector.h"

#include <algorithm>
#include <utility>

#include "runtime/detections/suppression.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

Box to_picture(const Box& box, const Fit& fit) {
  const auto x = [&](float value) {
    return static_cast<float>(
        std::clamp<double>((double{value} - fit.placed.x) / fit.scale_x, 0, fit.source_width));
  };
  const auto y = [&](float value) {
    return static_cast<float>(
        std::clamp<double>((double{value} - fit.placed.y) / fit.scale_y, 0, fit.source_height));
  };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

}  // namespace

Mapping to_source(const Fit& fit) {
  return {1 / fit.scale_x, 1 / fit.scale_y, -fit.placed.x / fit.scale_x,
          -fit.placed.y / fit.scale_y};
}

Detector::Detector(std::shared_ptr<const Model> model) : model_(std::move(model)) {
  if (!model_->head) {
    throw Error("the model has no head, so its outputs cannot become detections",
                "Take its tensors instead, as with `npu run --tensors DIR`, or state its head with "
                "`npu compile --head`.");
  }
  decoder_ = make_decoder(*model_);
}

const std::vector<Detection>& Detector::detect(const Results& results, const Thresholds& thresholds,
                                               const ClassChoice& classes) {
  float least = thresholds.score;
  for (const auto& [class_id, score] : classes.scores) least = std::min(least, score);
  results.require_boxes_above(std::max(least, 0.0F));
  candidates_.clear();
  decoder_->find_candidates(results, least, candidates_);
  if (!classes.is_multi_label && model_->head->task() == nullptr) keep_best_classes(candidates_);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return candidate.score <= classes.score_of(candidate.class_id, thresholds.score) ||
           (!classes.only.empty() && std::ranges::count(classes.only, candidate.class_id) == 0);
  });
  std::function<Polygon(int)> polygon_of;
  if (model_->head->gives_polygons())
    polygon_of = [&](int cell) { return decoder_->polygon(results, cell); };
  suppress(
      candidates_, [&](int cell) { return decoder_->box(results, cell); }, thresholds, detections_,
      polygon_of);
  for (Detection& detection : detections_) detection.box = to_picture(detection.box, results.fit);
  // What lies wholly in the letterbox's padding is not in the picture.
  std::erase_if(detections_, [](const Detection& detection) { return detection.box.is_empty(); });
  return detections_;
}

Annotation Detector::annotate(const Results& results, const Detection& detection,
                              const std::vector<std::string>& labels) const {
  const Fit& fit = results.fit;
  Annotation annotation{detection, label_of(labels, detection.class_id)};
  annotation.polygon = decoder_->polygon(results, detection.cell);
  decoder_->add_details(results, annotation);
  to_source(fit).apply(annotation);
  annotation.detection = detection;
  clip(annotation, fit.source_width, fit.source_height);
  return annotation;
}

std::vector<Annotation> Detector::annotate_all(const Results& results, const Thresholds& thresholds,
                                               const ClassChoice& classes) {
  std::vector<Annotation> found;
  for (const Detection& each : detect(results, thresholds, classes))
    found.push_back(annotate(results, each, model_->labels));
  return found;
}

}  // namespace npu
