#include "gst/decoding.h"

#include "runtime/detections/labels.h"

namespace npu::gst {

/// More than a queue holds unless it is told otherwise.
constexpr int kMostLateRuns = 256;

double Decoding::chosen(const char* property, double fallback) const {
  const double value = context_.properties.number(property);
  return value >= 0 ? value : fallback;
}

int Decoding::most_boxes(const Model& model) const {
  return static_cast<int>(chosen("max-detections", model.thresholds.max_detections));
}

void Decoding::follow_changes(const std::shared_ptr<const Model>& model) {
  bool has_changes = false;
  for (const char* property : {"label-file", "classes", "class-thresholds"})
    has_changes = context_.properties.take_change(property) || has_changes;
  if (!detector_ || detector_->model() != model) {
    detector_ = std::make_unique<Detector>(model);
    choose_classes(*model);
  } else if (has_changes) {
    try {
      choose_classes(*model);
    } catch (const Error& error) {
      warn_of_refusal(context_.element, error);
    }
  }
}

void Decoding::choose_classes(const Model& model) {
  const Properties& properties = context_.properties;
  const std::optional<int> count = count_classes(model);
  const std::string path = properties.text("label-file");
  std::vector<std::string> labels = path.empty() ? model.labels : read_labels(path, count);
  ClassChoice classes{parse_classes(properties.text("classes"), labels, count)};
  for (const auto& [name, score] : parse_class_scores(properties.text("class-thresholds"))) {
    for (const int class_id : parse_classes(name, labels, count)) classes.scores[class_id] = score;
  }
  classes_ = std::move(classes);
  labels_ = std::move(labels);
}

/// Frames that were inferred before a threshold was lowered keep the one that they had.
void Decoding::watch_for_missing_boxes(float least_wanted, const Results& results) {
  late_runs_ = least_wanted < results.least_score ? late_runs_ + 1 : 0;
  if (late_runs_ != kMostLateRuns) return;
  post_warning(
      context_.element,
      Error(fmt::format("npuinfer gives only the boxes that score above {}, and npunms asks for {}",
                        results.least_score, least_wanted),
            "It does not hear of an npunms behind appsrc. Lower the threshold of the one in its "
            "own pipeline."));
}

Decoding::Found Decoding::decode(const Results& results, float weak_score) {
  follow_changes(results.model());
  const Thresholds& suggested = results.model()->thresholds;
  const auto common = static_cast<float>(chosen(kScoreProperty, suggested.score));
  float least_wanted = common;
  const auto lowered = [&](float score) {
    least_wanted = std::min(least_wanted, score);
    return std::max(std::min(score, weak_score), results.least_score);
  };
  ClassChoice searched = classes_;
  for (auto& [class_id, score] : searched.scores) score = lowered(score);
  const Thresholds thresholds{lowered(common),
                              static_cast<float>(chosen("iou-threshold", suggested.iou)),
                              most_boxes(*results.model())};
  watch_for_missing_boxes(least_wanted, results);
  Found found;
  for (const Detection& each : detector_->detect(results, thresholds, searched)) {
    if (each.score > classes_.score_of(each.class_id, common)) {
      found.boxes.push_back(detector_->annotate(results, each, labels_));
    } else {
      found.weak.push_back(each);
    }
  }
  return found;
}

}  // namespace npu::gst
