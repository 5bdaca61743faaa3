#include "runtime/heads/detector.h"

#include <algorithm>
#include <utility>

#include "runtime/detections/suppression.h"
#include "runtime/heads/grid_decoder.h"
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

void require_boxes_above(float score, const Results& results) {
  if (score >= results.least_score) return;
  throw Error(fmt::format("the run left out the boxes that score up to {}", results.least_score),
              "Have the stream skip fewer, or none.");
}

}  // namespace

Mapping to_source(const Fit& fit) {
  return {1 / fit.scale_x, 1 / fit.scale_y, -fit.placed.x / fit.scale_x,
          -fit.placed.y / fit.scale_y};
}

Detector::Detector(std::shared_ptr<const Model> model) : model_(std::move(model)) {
  const std::optional<Head>& head = model_->head;
  if (!head) {
    throw Error(
        "the model has no head that gst-npu knows, so its outputs cannot become boxes",
        "Take its tensors instead, as with `npu run --tensors DIR`. The heads are YOLOv5, YOLOv8, "
        "YOLO11, YOLOX, classifiers and ready boxes.");
  }
  decoder_ = make_decoder(*model_, *head);
}

const std::vector<Detection>& Detector::detect(const Results& results, const Thresholds& thresholds,
                                               const ClassChoice& classes) {
  float least = thresholds.score;
  for (const auto& [class_id, score] : classes.scores) least = std::min(least, score);
  require_boxes_above(std::max(least, 0.0F), results);
  candidates_.clear();
  decoder_->find_candidates(results, least, candidates_);
  if (!classes.is_multi_label && model_->grid_head() != nullptr) keep_best_classes(candidates_);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return candidate.score <= classes.score_of(candidate.class_id, thresholds.score) ||
           (!classes.only.empty() && std::ranges::count(classes.only, candidate.class_id) == 0);
  });
  suppress(
      candidates_, [&](int cell) { return decoder_->box(results, cell); }, thresholds, detections_);
  for (Detection& detection : detections_) detection.box = to_picture(detection.box, results.fit);
  // What lies wholly in the letterbox's padding is not in the picture.
  std::erase_if(detections_, [](const Detection& detection) { return detection.box.is_empty(); });
  return detections_;
}

Annotation Detector::annotate(const Results& results, const Detection& detection,
                              const std::vector<std::string>& labels) const {
  const Fit& fit = results.fit;
  Annotation annotation{detection, label_of(labels, detection.class_id)};
  decoder_->add_details(results, annotation);
  to_source(fit).apply(annotation);
  annotation.detection = detection;
  clip(annotation, fit.source_width, fit.source_height);
  return annotation;
}

Array model_output(const Results& results, const Output& output) {
  const Model& model = *results.model();
  require_boxes_above(0, results);
  Array array;
  if (output.source == Output::Source::kHead && model.head) {
    array = GridDecoder(model, std::get<GridHead>(*model.head)).output(results);
    if (array.type != output.port.type) array = array.converted(output.port.type);
  } else {
    results.read_output(output, array);
  }
  return array;
}

NamedArrays model_outputs(const Results& results) {
  NamedArrays arrays;
  for (const Output& output : results.model()->outputs)
    arrays[output.port.name] = model_output(results, output);
  return arrays;
}

}  // namespace npu
