// The JSON Lines of `npu run` and npuexport.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/detections/detection.h"

namespace npu {

/// One picture's or frame's line.
class JsonLine {
 public:
  static JsonLine for_file(std::string_view file, int width, int height);
  /// `stream` may be empty.
  static JsonLine for_frame(std::int64_t frame, std::optional<std::uint64_t> pts,
                            std::string_view stream, int width, int height);

  void add(const Detection& detection, std::string_view label);

  /// Without a line break.
  [[nodiscard]] std::string text() const { return text_ + "]}"; }

 private:
  JsonLine(const std::string& fields, int width, int height);

  std::string text_;
};

}  // namespace npu
