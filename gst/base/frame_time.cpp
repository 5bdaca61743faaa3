#include "gst/base/frame_time.h"

#include <gst/base/gstbasetransform.h>

#include "gst/base/video_frame.h"
#include "runtime/support/error.h"
#include "runtime/tracking/tracked_results.h"

namespace npu::gst {

double FrameClock::advance(GstBuffer* buffer, const GstVideoInfo& info) {
  if (const std::optional<std::uint64_t> pts = pts_of(buffer)) return now_ = to_seconds(*pts);
  return now_ += info.fps_n > 0 ? 1.0 * info.fps_d / info.fps_n : 1 / kAssumedRate;
}

gint64 find_capture_time(GstElement* filter, GstBuffer* buffer) {
  // Timestamps that are further off do not follow the pipeline's clock.
  constexpr GstClockTime kOldestFrame = 3600 * GST_SECOND;
  const gint64 now = g_get_real_time();
  const GstSegment& segment = GST_BASE_TRANSFORM(filter)->segment;
  if (segment.format != GST_FORMAT_TIME) return now;
  const GstClockTime taken =
      gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  const GstClockTime running = gst_element_get_current_running_time(filter);
  if (!GST_CLOCK_TIME_IS_VALID(running) || taken > running || running - taken > kOldestFrame)
    return now;
  return now - static_cast<gint64>((running - taken) / GST_USECOND);
}

std::string format_time(gint64 microseconds, const char* format) {
  const std::unique_ptr<GDateTime, void (*)(GDateTime*)> time(
      g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC), g_date_time_unref);
  const std::unique_ptr<gchar, void (*)(gpointer)> text(g_date_time_format(time.get(), format),
                                                        g_free);
  return fmt::format("{}.{:03}Z", text.get(), microseconds % G_USEC_PER_SEC / 1000);
}

}  // namespace npu::gst
