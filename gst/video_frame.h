#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "runtime/preprocess/frame.h"

namespace npu::gst {

/// Every format that is neither tiled nor indexed, and first those that are read fastest.
GstCaps* make_pixel_caps();

/// Whether each sample is a byte, or a little-endian word, of its own. Such frames are read in
/// place, and others are converted first.
bool has_whole_samples(const GstVideoFormatInfo& format);

/// The part of the buffer that is shown: its crop, or else the size in the caps. Boxes count from
/// its corner.
Rectangle visible_picture(GstBuffer* buffer, const GstVideoInfo& info);

inline std::optional<std::uint64_t> pts_of(GstBuffer* buffer) {
  return GST_BUFFER_PTS_IS_VALID(buffer) ? std::optional(GST_BUFFER_PTS(buffer)) : std::nullopt;
}

/// A frame of the same size, whose planes lie in `pixels`. It must not be unmapped.
GstVideoFrame frame_like(const GstVideoFrame& original, GstVideoFormat format,
                         std::vector<std::uint8_t>& pixels);

/// With GstVideoConverter's `options`, which it takes over.
void convert_frame(GstVideoFrame source, GstVideoFrame& target, GstStructure* options);

/// A buffer's pixels, for as long as this lives.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// With the buffer's own crop, and the caps' colorimetry. It is read in place if it can be.
  Frame frame(std::vector<std::uint8_t>& spare_pixels) const {
    return has_whole_samples(*mapped_.info.finfo) ? describe(mapped_) : copy_to(spare_pixels);
  }
  /// The same in memory of the caller's, which is reused.
  Frame copy_to(std::vector<std::uint8_t>& pixels) const;

  /// A part of it as a frame of its own, which must not be unmapped. It starts on a chroma sample
  /// or, unless the format has whole samples, at the frame's corner.
  [[nodiscard]] GstVideoFrame window(const Rectangle& area) const;

 private:
  [[nodiscard]] Frame describe(const GstVideoFrame& planes) const;

  GstVideoFrame mapped_{};
  Rectangle picture_;
};

}  // namespace npu::gst
