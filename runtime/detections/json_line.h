// The JSON Lines of `npu run` and npuexport.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/detections/annotation.h"

namespace npu {

struct FrameLabel {
  std::int64_t number = 0;
  std::optional<std::uint64_t> pts;  ///< In nanoseconds.
  std::string stream{};              ///< May be empty.
  bool is_inferred = true;
  std::optional<std::uint64_t> source_pts{};  ///< Of the earlier frame that the boxes are from.
  std::string file{};                         ///< Of the video, where that is known.
};

/// With its corners at hundredths of a pixel, as a line has them.
Box as_printed(const Box& box);

/// One picture's or frame's line.
class JsonLine {
 public:
  static JsonLine for_file(std::string_view file, int width, int height);
  static JsonLine for_frame(const FrameLabel& frame, int width, int height);

  /// It must be inside the picture.
  void add(const Annotation& annotation);

  /// Without a line break.
  [[nodiscard]] std::string text() const { return text_ + "]}"; }

 private:
  JsonLine(const std::string& fields, int width, int height);

  std::string text_;
  int width_;
  int height_;
};

}  // namespace npu
