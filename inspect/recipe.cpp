#include "inspect/recipe.h"

#include "inspect/summary.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

std::string_view word_for(auto kind, const auto& words) {
  return words[static_cast<std::size_t>(kind)];
}

Json describe_size(const Size& size) {
  return {as_written(size.width), as_written(size.height)};
}

void add_fields(const CellHead& head, Json& json) {
  json["form"] = "cells";
  for (const std::string& branch : head.branches) json["branches"].push_back(split(branch, " "));
  json["coding"] = word_for(head.coding, kCellCodingNames);
  if (head.coding == CellHead::Coding::kDistances)
    json["bins"] = head.levels[0].boxes.channels() / 4;
  json["centre"] = as_written(head.centre);
  json["shift"] = as_written(head.shift);
  json["scores"] = word_for(head.scores, kScoreNames);
  if (head.extras == CellHead::Extras::kKeypoints) {
    const auto& [length, gain, centre] = head.keypoints;
    json["keypoints"] = {{"count", head.count_extras() / length},
                         {"length", length},
                         {"gain", as_written(gain)},
                         {"centre", as_written(centre)}};
  }
  Json anchors = Json::array();
  for (std::size_t i = 0; i < head.levels.size(); ++i) {
    const CellHead::Level& level = head.levels[i];
    if (i == 0 || level.classes.shape() != head.levels[i - 1].classes.shape()) {
      json["strides"].push_back(describe_size(level.stride));
      anchors.push_back(Json::array());
    }
    anchors.back().push_back(describe_size(level.anchor));
  }
  json["anchors"] = head.has_anchors() ? anchors : Json(anchors[0].size());
}

Json describe_field(const RowHead::Field& field) {
  return {{"output", field.output},
          {"columns", field.row_length},
          {"first", field.column},
          {"transposed", field.is_transposed}};
}

void add_fields(const RowHead& head, Json& json) {
  json["form"] = "rows";
  json["boxes"] = describe_field(head.boxes);
  json["coding"] = word_for(head.coding, kRowCodingNames);
  json["order"] = head.order;
  json["fractions"] = head.are_fractions;
  json["scores"] = describe_field(head.scores);
  json["activation"] = word_for(head.activation, kActivationNames);
  if (head.label) json["label"] = describe_field(*head.label);
  if (!head.label) json["classes"] = head.classes;
  if (head.background) json["background"] = *head.background;
  if (head.objectness) json["objectness"] = describe_field(*head.objectness);
  if (!head.keypoints) return;
  json["keypoints"] = describe_field(*head.keypoints);
  json["keypoints"].update({{"count", head.keypoint_count}, {"length", head.keypoint_length}});
}

void add_fields(const TaskHead& head, Json& json) {
  json["form"] = word_for(head.task, kTaskNames);
  json["output"] = head.output;
  json["logits"] = head.gives_logits;
  if (head.reads_map()) json["channels_last"] = head.channels_last;
  if (head.task == TaskHead::Task::kText) json["alphabet"] = head.alphabet;
}

}  // namespace

Json describe_recipe(const Model& model) {
  Json json = {{"name", model.head->name}};
  std::visit([&](const auto& recipe) { add_fields(recipe, json); }, model.head->recipe);
  json["score"] = as_written(model.thresholds.score);
  json["iou"] = as_written(model.thresholds.iou);
  json["max_detections"] = model.thresholds.max_detections;
  if (!model.preprocessing) return json;
  Json& steps = json["preprocessing"] = summarize(*model.preprocessing);
  for (const char* key : {"width", "height", "raw"}) steps.erase(key);
  return json;
}

}  // namespace npu
