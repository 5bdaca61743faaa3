#include "gst/nms/decoding.h"

#include "runtime/detections/labels.h"

namespace npu::gst {

NamedClasses choose_classes(const Properties& properties, const Model& model) {
  const std::optional<int> count = count_classes(model);
  const std::string path = properties.text("label-file");
  NamedClasses named{path.empty() ? model.labels : read_labels(path, model)};
  named.choice.only = parse_classes(properties.text("classes"), named.labels, count);
  for (const auto& [name, score] : parse_class_scores(properties.text("class-thresholds"))) {
    for (const int class_id : parse_classes(name, named.labels, count))
      named.choice.scores[class_id] = score;
  }
  return named;
}

NamedClasses NamedClasses::carried_to(const Model& model) const {
  NamedClasses carried{model.labels};
  const auto find = [&](int earlier) {
    const auto found = std::ranges::find(model.labels, label_of(labels, earlier));
    return found == model.labels.end() ? -1 : static_cast<int>(found - model.labels.begin());
  };
  std::ranges::transform(choice.only, std::back_inserter(carried.choice.only), find);
  for (const auto& [earlier, score] : choice.scores) carried.choice.scores[find(earlier)] = score;
  return carried;
}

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
  const bool is_first = !detector_;
  const bool is_new = is_first || detector_->model() != model;
  if (is_new) detector_ = std::make_unique<Detector>(model);
  try {
    if (is_new || has_changes) classes_ = choose_classes(context_.properties, *model);
  } catch (const Error& error) {
    if (is_first) throw;
    // npuinfer offers a model before it swaps, but that query does not pass appsrc.
    if (is_new) classes_ = classes_.carried_to(*model);
    warn_of_refusal(context_.element, error);
  }
  if (is_new || has_changes) {
    searched_ = std::make_shared<const Search::Classes>(
        Search::Classes{classes_.labels, count_classes(*model), classes_.choice.only});
  }
}

std::shared_ptr<const Search::Classes> Decoding::classes(
    const std::shared_ptr<const Model>& model) {
  if (!detector_ && model) follow_changes(model);
  return searched_;
}

Decoding::Found Decoding::decode(const Results& results, float weak_score) {
  follow_changes(results.model());
  const Thresholds& suggested = results.model()->thresholds;
  const auto common = static_cast<float>(chosen(kScoreProperty, suggested.score));
  Found found{.least_wanted = common};
  const auto lowered = [&](float score) {
    found.least_wanted = std::min(found.least_wanted, score);
    return std::max(std::min(score, weak_score), results.least_score);
  };
  ClassChoice searched = classes_.choice;
  searched.is_multi_label = context_.properties.number("multi-label") != 0;
  for (auto& [class_id, score] : searched.scores) score = lowered(score);
  const int most = most_boxes(*results.model());
  const Thresholds thresholds{lowered(common),
                              static_cast<float>(chosen("iou-threshold", suggested.iou)),
                              weak_score < 1 ? std::max(most, Thresholds().max_detections) : most};
  for (const Detection& each : detector_->detect(results, thresholds, searched)) {
    if (each.score > classes_.choice.score_of(each.class_id, common) &&
        std::ssize(found.boxes) < most) {
      found.boxes.push_back(detector_->annotate(results, each, classes_.labels));
    } else {
      found.weak.push_back(each);
    }
  }
  return found;
}

}  // namespace npu::gst
