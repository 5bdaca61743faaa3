#include "runtime/api/answers.h"

#include "runtime/support/error.h"

namespace npu::api {
namespace {

NpuTensor show_tensor(const std::string& name, ElementType type, const Shape& shape,
                      const void* data = nullptr) {
  return {name.c_str(), static_cast<int>(type), shape.size(), shape.data(), data};
}

}  // namespace

Description::Description(std::shared_ptr<const Model> described)
    : NpuDescription(), model_(std::move(described)) {
  const Model& model = *model_;
  for (const Port& port : model.inputs)
    inputs_.push_back(show_tensor(port.name, port.type, port.shape));
  for (const Output& output : model.outputs)
    outputs_.push_back(show_tensor(output.port.name, output.port.type, output.port.shape));
  for (const std::string& label : model.labels) labels_.push_back(label.c_str());
  input_count = inputs_.size();
  inputs = inputs_.data();
  output_count = outputs_.size();
  outputs = outputs_.data();
  label_count = labels_.size();
  labels = labels_.data();
  if (model.head) head = model.head->name.c_str();
  if (model.preprocessing) {
    width = model.preprocessing->width;
    height = model.preprocessing->height;
  }
  thresholds = {model.thresholds.score, model.thresholds.iou, model.thresholds.max_detections};
}

void Result::add_detection(const Annotation& annotation) {
  const auto& [class_id, score, box, cell] = annotation.detection;
  Found& found = found_.emplace_back();
  const Annotation& kept = found.annotation = annotation;
  for (const auto& [x, y] : kept.polygon) found.polygon.insert(found.polygon.end(), {x, y});
  for (const Attribute& each : kept.attributes)
    found.attributes.push_back({each.label.c_str(), each.class_id, each.score});
  for (const Keypoint& point : annotation.keypoints)
    found.keypoints.insert(found.keypoints.end(), {point.x, point.y, point.score});
  for (const std::string& zone : kept.zones) found.zones.push_back(zone.c_str());
  if (annotation.mask) {
    found.mask = rasterize(*annotation.mask, box);
    found.mask.marks.reserve(1);  // Even an empty mask must not be NULL.
  }
  const Rectangle& area = found.mask.area;
  found.shown = {kept.label.c_str(),
                 class_id,
                 score,
                 box.left,
                 box.top,
                 box.width(),
                 box.height(),
                 annotation.keypoints.size(),
                 found.keypoints.data(),
                 area.x,
                 area.y,
                 area.width,
                 area.height,
                 found.mask.marks.data(),
                 kept.polygon.size(),
                 found.polygon.data(),
                 kept.embedding.size(),
                 kept.embedding.data(),
                 kept.text ? kept.text->characters.c_str() : nullptr,
                 kept.text ? kept.text->score : 0,
                 kept.id,
                 kept.parent_id,
                 kept.track.value_or(-1),
                 found.attributes.size(),
                 found.attributes.data(),
                 found.zones.size(),
                 found.zones.data()};
  detections_.push_back(&found.shown);
  detection_count = detections_.size();
  detections = detections_.data();
}

void Result::add_event(const VideoEvent& event) {
  auto& [kept, shown] = happened_.emplace_back(event, NpuVideoEvent());
  shown = {kept.type_name(),        kept.name.empty() ? nullptr : kept.name.c_str(),
           kept.track.value_or(-1), kept.label.c_str(),
           kept.direction,          kept.seconds.value_or(-1)};
  events_.push_back(&shown);
  event_count = events_.size();
  events = events_.data();
}

void Result::show_detections_of(std::shared_ptr<const NpuResult> other) {
  other_ = std::move(other);
  detection_count = other_->detection_count;
  detections = other_->detections;
  event_count = other_->event_count;
  events = other_->events;
}

void Result::add_output(const std::string& name, Array array) {
  if (array.type == ElementType::kString) {
    throw Error(fmt::format("the output \"{}\" holds strings", name),
                "Take it with `npu run --tensors DIR`, or compile with --end-nodes before it.");
  }
  const auto& [kept_name, kept] = arrays_.emplace_back(name, std::move(array));
  outputs_.push_back(show_tensor(kept_name, kept.type, kept.shape, kept.bytes.data()));
  output_count = outputs_.size();
  outputs = outputs_.data();
}

}  // namespace npu::api
