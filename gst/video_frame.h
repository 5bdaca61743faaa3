#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "runtime/preprocess/frame.h"

namespace npu::gst {

/// The part of the buffer that is shown: its crop, or else the size in the caps. Boxes count from
/// its corner.
Rectangle visible_picture(GstBuffer* buffer, const GstVideoInfo& info);

inline std::optional<std::uint64_t> pts_of(GstBuffer* buffer) {
  return GST_BUFFER_PTS_IS_VALID(buffer) ? std::optional(GST_BUFFER_PTS(buffer)) : std::nullopt;
}

/// A frame of the same format and size, whose planes lie in `pixels`. It must not be unmapped.
GstVideoFrame frame_like(const GstVideoFrame& original, std::vector<std::uint8_t>& pixels);

/// A buffer's pixels, for as long as this lives.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// With the buffer's own strides and crop, and the caps' colorimetry.
  [[nodiscard]] Frame frame() const { return describe(mapped_); }
  /// The same in memory of the caller's, which is reused.
  Frame copy_to(std::vector<std::uint8_t>& pixels) const;

  /// A part of it as a frame of its own, which must not be unmapped. It starts on even pixels.
  [[nodiscard]] GstVideoFrame window(const Rectangle& area) const;

 private:
  [[nodiscard]] Frame describe(const GstVideoFrame& planes) const;

  GstVideoFrame mapped_{};
  Rectangle picture_;
};

}  // namespace npu::gst
