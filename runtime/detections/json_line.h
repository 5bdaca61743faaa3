// The JSON Lines of `npu run` and npuexport.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtime/detections/annotation.h"
#include "runtime/detections/event.h"

namespace npu {

/// The picture or the video frame that a line is about.
struct LineSource {
  std::optional<std::int64_t> frame{};  ///< Its number in a video. Empty for a still picture.
  std::optional<std::uint64_t> pts{};   ///< In nanoseconds.
  std::string file{};                   ///< May be empty.
  std::string stream{};                 ///< May be empty.
  bool is_inferred = true;
  std::optional<std::uint64_t> source_pts{};  ///< Of the earlier frame that the boxes are from.
  std::string time{};                         ///< When a camera took it. May be empty.
  std::span<const VideoEvent> events{};
  std::span<const Boundary> boundaries{};  ///< A line with events has their counts.
};

/// The box with its corners at hundredths of a pixel, as a line has them.
Box as_printed(const Box& box);

/// The line has no line break. The annotations must lie inside the picture.
std::string json_line(const LineSource& source, int width, int height,
                      std::span<const Annotation> annotations);

}  // namespace npu
