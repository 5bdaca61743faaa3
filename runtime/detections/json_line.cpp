#include "runtime/detections/json_line.h"

#include <fmt/core.h>

#include <cmath>

#include "runtime/support/text.h"

namespace npu {
namespace {

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char byte : valid_utf8(text)) {
    if (byte == '"' || byte == '\\') result += '\\';
    if (static_cast<unsigned char>(byte) < 0x20) {
      result += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      result += byte;
    }
  }
  return result + '"';
}

double hundredths(float value) {
  return std::nearbyint(double{value} * 100);
}

/// COCO's: down each column of the picture in turn, starting with the pixels that are not marked.
std::vector<std::int64_t> count_runs(const Stencil& stencil, int width, int height) {
  const Rectangle& area = stencil.area;
  std::vector<std::int64_t> runs = {0};
  const auto add = [&](std::size_t mark, std::int64_t count) {
    if (count > 0 && runs.size() % 2 == mark) runs.push_back(0);
    runs.back() += count;
  };
  add(0, std::int64_t{area.x} * height);
  for (std::size_t x = 0; x < static_cast<std::size_t>(area.width); ++x) {
    add(0, area.y);
    for (std::size_t i = x; i < stencil.marks.size(); i += area.width) add(stencil.marks[i], 1);
    add(0, height - area.y - area.height);
  }
  add(0, std::int64_t{width - area.x - area.width} * height);
  return runs;
}

template <typename T, typename Format>
std::string json_list(const std::vector<T>& items, const Format& format) {
  std::string text = "[";
  for (const T& item : items) text += (text.size() > 1 ? "," : "") + format(item);
  return text + "]";
}

std::string class_fields(std::string_view label, int class_id, float score) {
  return fmt::format(R"("label":{},"class":{},"score":{})", json_string(label), class_id, score);
}

}  // namespace

Box as_printed(const Box& box) {
  const auto round = [](float value) { return static_cast<float>(hundredths(value) / 100); };
  return {round(box.left), round(box.top), round(box.right), round(box.bottom)};
}

JsonLine::JsonLine(const std::string& fields, int width, int height)
    : text_(fmt::format(R"({{{},"width":{},"height":{},"detections":[)", fields, width, height)),
      width_(width),
      height_(height) {}

JsonLine JsonLine::for_file(std::string_view file, int width, int height) {
  return {"\"file\":" + json_string(file), width, height};
}

JsonLine JsonLine::for_frame(const FrameLabel& frame, int width, int height) {
  std::string fields = fmt::format(R"("frame":{},"pts":{})", frame.number,
                                   frame.pts ? std::to_string(*frame.pts) : "null");
  if (!frame.file.empty()) fields += ",\"file\":" + json_string(frame.file);
  if (!frame.stream.empty()) fields += ",\"stream\":" + json_string(frame.stream);
  if (!frame.is_inferred) fields += R"(,"inferred":false)";
  if (frame.source_pts) fields += fmt::format(R"(,"source_pts":{})", *frame.source_pts);
  return {fields, width, height};
}

void JsonLine::add(const Annotation& annotation) {
  const Detection& detection = annotation.detection;
  // The corners are rounded, and not the size, so that a box that ends at the edge stays inside.
  const double left = hundredths(detection.box.left);
  const double top = hundredths(detection.box.top);
  text_ +=
      fmt::format(R"({}{{{},"box":[{:.2f},{:.2f},{:.2f},{:.2f}])", text_.back() == '[' ? "" : ",",
                  class_fields(annotation.label, detection.class_id, detection.score), left / 100,
                  top / 100, (hundredths(detection.box.right) - left) / 100,
                  (hundredths(detection.box.bottom) - top) / 100);
  if (annotation.track) text_ += fmt::format(R"(,"track":{})", *annotation.track);
  if (!annotation.keypoints.empty()) {
    text_ += R"(,"keypoints":)" + json_list(annotation.keypoints, [](const Keypoint& point) {
               return fmt::format("[{:.2f},{:.2f},{:.4f}]", point.x, point.y, point.score);
             });
  }
  if (annotation.mask) {
    text_ += fmt::format(
        R"(,"mask":{{"size":[{},{}],"counts":{}}})", height_, width_,
        json_list(count_runs(rasterize(*annotation.mask, detection.box), width_, height_),
                  [](std::int64_t run) { return std::to_string(run); }));
  }
  if (!annotation.attributes.empty()) {
    text_ += R"(,"attributes":)" + json_list(annotation.attributes, [](const Attribute& each) {
               return "{" + class_fields(each.label, each.class_id, each.score) + "}";
             });
  }
  text_ += '}';
}

}  // namespace npu
