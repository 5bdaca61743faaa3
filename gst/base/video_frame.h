#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "runtime/preprocess/frame.h"

namespace npu::gst {

/// Caps of every raw format that is neither tiled nor paletted, the fastest to read first.
GstCaps* make_pixel_caps();

/// Whether each sample is a byte, or a little-endian word, of its own. Such frames are read in
/// place, and others are converted first.
bool has_whole_samples(const GstVideoFormatInfo& format);

/// The visible part of a buffer: its crop meta, or else the size in the caps. Box coordinates are
/// relative to its corner.
Rectangle visible_picture(GstBuffer* buffer, const GstVideoInfo& info);

inline std::optional<std::uint64_t> pts_of(GstBuffer* buffer) {
  return GST_BUFFER_PTS_IS_VALID(buffer) ? std::optional(GST_BUFFER_PTS(buffer)) : std::nullopt;
}

/// Whether a filter that takes any kind of memory can map this frame without a download.
bool is_in_plain_memory(GstElement* filter, GstBuffer* buffer, const GstVideoInfo& info);

/// A frame of the original's size, whose planes lie in `pixels`. It must not be unmapped.
GstVideoFrame frame_like(const GstVideoFrame& original, GstVideoFormat format,
                         std::vector<std::uint8_t>& pixels);

/// Converts with a GstVideoConverter, which takes ownership of `options`.
void convert_frame(GstVideoFrame source, GstVideoFrame& target, GstStructure* options);

/// Keeps a buffer's pixels mapped for its own lifetime.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// The frame, with the buffer's crop and the caps' colorimetry. Read in place where possible.
  Frame frame(std::vector<std::uint8_t>& spare_pixels) const {
    return has_whole_samples(*mapped_.info.finfo) ? describe(mapped_) : copy_to(spare_pixels);
  }
  /// Like frame(), but always a copy in `pixels`, whose memory is reused.
  Frame copy_to(std::vector<std::uint8_t>& pixels) const;

  /// An area as a GstVideoFrame, which must not be unmapped. The area must start on a chroma sample
  /// or, unless the format has whole samples, at the frame's corner.
  [[nodiscard]] GstVideoFrame window(const Rectangle& area) const;

 private:
  [[nodiscard]] Frame describe(const GstVideoFrame& planes) const;

  GstVideoFrame mapped_{};
  Rectangle picture_;
};

}  // namespace npu::gst
