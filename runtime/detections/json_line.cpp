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

}  // namespace

JsonLine::JsonLine(const std::string& fields, int width, int height)
    : text_(fmt::format(R"({{{},"width":{},"height":{},"detections":[)", fields, width, height)) {}

JsonLine JsonLine::for_file(std::string_view file, int width, int height) {
  return {"\"file\":" + json_string(file), width, height};
}

JsonLine JsonLine::for_frame(const FrameLabel& frame, int width, int height) {
  std::string fields = fmt::format(R"("frame":{},"pts":{})", frame.number,
                                   frame.pts ? std::to_string(*frame.pts) : "null");
  if (!frame.stream.empty()) fields += ",\"stream\":" + json_string(frame.stream);
  if (!frame.is_inferred) fields += R"(,"inferred":false)";
  return {fields, width, height};
}

void JsonLine::add(const Detection& detection, std::string_view label) {
  // The corners are rounded, and not the size, so that a box that ends at the edge stays inside.
  const double left = hundredths(detection.box.left);
  const double top = hundredths(detection.box.top);
  text_ += fmt::format(
      R"({}{{"label":{},"class":{},"score":{},"box":[{:.2f},{:.2f},{:.2f},{:.2f}]}})",
      text_.back() == '[' ? "" : ",", json_string(label), detection.class_id, detection.score,
      left / 100, top / 100, (hundredths(detection.box.right) - left) / 100,
      (hundredths(detection.box.bottom) - top) / 100);
}

}  // namespace npu
