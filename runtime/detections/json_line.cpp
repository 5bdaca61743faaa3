#include "runtime/detections/json_line.h"

#include <cmath>

#include "runtime/support/json.h"

namespace npu {
namespace {

double hundredths(float value) {
  return std::nearbyint(double{value} * 100);
}

/// COCO's run lengths: down each column of the picture in turn, starting with the pixels that are
/// not marked.
std::vector<std::int64_t> count_runs(const Bitmap& bitmap, int width, int height) {
  const Rectangle& area = bitmap.area;
  std::vector<std::int64_t> runs = {0};
  const auto add = [&](std::size_t mark, std::int64_t count) {
    if (count > 0 && runs.size() % 2 == mark) runs.push_back(0);
    runs.back() += count;
  };
  add(0, std::int64_t{area.x} * height);
  for (std::size_t x = 0; x < static_cast<std::size_t>(area.width); ++x) {
    add(0, area.y);
    for (std::size_t i = x; i < bitmap.marks.size(); i += area.width) add(bitmap.marks[i], 1);
    add(0, height - area.y - area.height);
  }
  add(0, std::int64_t{width - area.x - area.width} * height);
  return runs;
}

double rounded(float value, double steps) {
  return std::nearbyint(value * steps) / steps;
}

Json describe_class(std::string_view label, int class_id, float score) {
  return {{"label", label}, {"class", class_id}, {"score", as_written(score)}};
}

Json describe_annotation(const Annotation& annotation, int width, int height) {
  const Detection& detection = annotation.detection;
  Json json = describe_class(annotation.label, detection.class_id, detection.score);
  // The corners are rounded, and not the size, so that a box that ends at the edge stays inside.
  const double left = hundredths(detection.box.left);
  const double top = hundredths(detection.box.top);
  json["box"] = {left / 100, top / 100, (hundredths(detection.box.right) - left) / 100,
                 (hundredths(detection.box.bottom) - top) / 100};
  if (annotation.track) json["track"] = *annotation.track;
  for (const auto& [x, y, score] : annotation.keypoints)
    json["keypoints"].push_back({rounded(x, 100), rounded(y, 100), rounded(score, 10000)});
  for (const auto& [x, y] : annotation.polygon)
    json["polygon"].push_back({rounded(x, 100), rounded(y, 100)});
  for (const float number : annotation.embedding) json["embedding"].push_back(as_written(number));
  if (annotation.text) {
    json["text"] = annotation.text->characters;
    json["text_score"] = as_written(annotation.text->score);
  }
  if (annotation.mask) {
    json["mask"] = {
        {"size", {height, width}},
        {"counts", count_runs(rasterize(*annotation.mask, detection.box), width, height)}};
  }
  for (const Attribute& each : annotation.attributes)
    json["attributes"].push_back(describe_class(each.label, each.class_id, each.score));
  if (!annotation.zones.empty()) json["zones"] = annotation.zones;
  return json;
}

Json describe_event(const VideoEvent& event) {
  Json json = {{"type", event.type_name()}};
  if (!event.name.empty()) json["name"] = event.name;
  if (event.track) json.update({{"track", *event.track}, {"label", event.label}});
  if (event.direction != nullptr) json["direction"] = event.direction;
  if (event.seconds) json["seconds"] = std::nearbyint(*event.seconds * 1000) / 1000;
  if (!event.snapshot.empty()) json["snapshot"] = event.snapshot;
  return json;
}

void add_events(const LineSource& source, Json& json) {
  if (source.events.empty()) return;
  for (const VideoEvent& event : source.events) json["events"].push_back(describe_event(event));
  for (const Boundary& each : source.boundaries) {
    json["counts"][each.name].update(each.is_line()
                                         ? Json{{"left", each.left}, {"right", each.right}}
                                         : Json{{"inside", each.inside}});
  }
}

}  // namespace

Box as_printed(const Box& box) {
  const auto round = [](float value) { return static_cast<float>(rounded(value, 100)); };
  return {round(box.left), round(box.top), round(box.right), round(box.bottom)};
}

std::string json_line(const LineSource& source, int width, int height,
                      std::span<const Annotation> annotations) {
  Json json = Json::object();
  if (source.frame) json = {{"frame", *source.frame}, {"pts", or_null(source.pts)}};
  if (!source.time.empty()) json["time"] = source.time;
  if (!source.file.empty()) json["file"] = source.file;
  if (!source.stream.empty()) json["stream"] = source.stream;
  if (!source.is_inferred) json["inferred"] = false;
  if (source.source_pts) json["source_pts"] = *source.source_pts;
  json["width"] = width;
  json["height"] = height;
  Json& list = json["detections"] = Json::array();
  for (const Annotation& each : annotations)
    list.push_back(describe_annotation(each, width, height));
  add_events(source, json);
  return to_text(json);
}

}  // namespace npu
