#pragma once

#include <gst/video/video.h>

#include <string>

namespace npu::gst {

inline double to_seconds(std::uint64_t nanoseconds) {
  return 1e-9 * static_cast<double>(nanoseconds);
}

/// Gives frames their time in seconds, also where they have no timestamps.
class FrameClock {
 public:
  double advance(GstBuffer* buffer, const GstVideoInfo& info);

 private:
  double now_ = 0;
};

/// When a live source has taken the frame that a filter has now, in microseconds since 1970.
gint64 find_capture_time(GstElement* filter, GstBuffer* buffer);

/// In UTC, to the millisecond. The default is RFC 3339. `format` is that of the whole seconds.
std::string format_time(gint64 microseconds, const char* format = "%Y-%m-%dT%H:%M:%S");

}  // namespace npu::gst
