#include "gst/base/video_frame.h"

#include <gst/base/gstbasetransform.h>

#include <algorithm>
#include <span>

#include "runtime/support/error.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace npu::gst {
namespace {

/// GStreamer orders the users of a memory with atomics that ThreadSanitizer cannot see.
void note_handover([[maybe_unused]] void* pixels, [[maybe_unused]] bool is_taken) {
#ifdef __SANITIZE_THREAD__
  is_taken ? __tsan_acquire(pixels) : __tsan_release(pixels);
#endif
}

/// A format with whole samples that keeps the colour model and, for a raw model, the bit depth.
GstVideoFormat choose_whole_sample_format(const GstVideoInfo& info) {
  if (GST_VIDEO_INFO_IS_YUV(&info)) return GST_VIDEO_FORMAT_Y444;
  if (GST_VIDEO_INFO_IS_GRAY(&info)) return GST_VIDEO_FORMAT_GRAY16_LE;
  return GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 ? GST_VIDEO_FORMAT_ARGB64 : GST_VIDEO_FORMAT_RGBx;
}

bool can_unpack(const GstVideoFormatInfo& format) {
  return !GST_VIDEO_FORMAT_INFO_IS_TILED(&format) && !GST_VIDEO_FORMAT_INFO_HAS_PALETTE(&format) &&
         format.unpack_func != nullptr;
}

}  // namespace

bool is_in_plain_memory(GstElement* filter, GstBuffer* buffer, const GstVideoInfo& info) {
  GstCaps* caps = gst_pad_get_current_caps(GST_BASE_TRANSFORM_SINK_PAD(filter));
  if (caps == nullptr) return false;
  const bool is_plain = gst_caps_features_contains(gst_caps_get_features(caps, 0),
                                                   GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) != FALSE;
  gst_caps_unref(caps);
  return is_plain && can_unpack(*info.finfo) &&
         (gst_buffer_get_size(buffer) >= info.size || gst_buffer_get_video_meta(buffer) != nullptr);
}

GstCaps* make_pixel_caps() {
  std::vector<GstVideoFormat> formats = {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12,
                                         GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_RGBx};
  guint count = 0;
  const GstVideoFormat* all = gst_video_formats_raw(&count);
  for (const GstVideoFormat format : std::span(all, count)) {
    if (can_unpack(*gst_video_format_get_info(format)) && std::ranges::count(formats, format) == 0)
      formats.push_back(format);
  }
  std::ranges::stable_partition(formats, [](GstVideoFormat format) {
    const GstVideoFormatInfo& info = *gst_video_format_get_info(format);
    return has_whole_samples(info) && info.depth[0] == 8;
  });
  return gst_video_make_raw_caps(formats.data(), static_cast<guint>(formats.size()));
}

bool has_whole_samples(const GstVideoFormatInfo& format) {
  // GStreamer's table has VYUY's two chroma components the wrong way round.
  if (format.format == GST_VIDEO_FORMAT_VYUY || GST_VIDEO_FORMAT_INFO_IS_COMPLEX(&format) ||
      format.depth[0] < 8 || (format.depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE(&format)))
    return false;
  for (guint i = 0; i < format.n_components; ++i) {
    const bool shares_bytes =
        i > 0 && format.plane[i] == format.plane[0] && format.poffset[i] == format.poffset[0];
    if (format.depth[i] != format.depth[0] || format.pixel_stride[i] == 0 || shares_bytes)
      return false;
  }
  return true;
}

Rectangle visible_picture(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr || crop->width == 0 || crop->height == 0)
    return {0, 0, info.width, info.height};
  const GstVideoMeta* layout = gst_buffer_get_video_meta(buffer);
  const guint width = layout == nullptr ? info.width : layout->width;
  const guint height = layout == nullptr ? info.height : layout->height;
  const guint x = std::min(crop->x, width - 1);
  const guint y = std::min(crop->y, height - 1);
  return {static_cast<int>(x), static_cast<int>(y),
          static_cast<int>(std::min(crop->width, width - x)),
          static_cast<int>(std::min(crop->height, height - y))};
}

GstVideoFrame frame_like(const GstVideoFrame& original, GstVideoFormat format,
                         std::vector<std::uint8_t>& pixels) {
  GstVideoFrame frame = original;
  gst_video_info_set_format(&frame.info, format, original.info.width, original.info.height);
  frame.info.colorimetry = original.info.colorimetry;
  pixels.resize(frame.info.size);
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(&frame); ++i)
    frame.data[i] = &pixels[frame.info.offset[i]];
  return frame;
}

void convert_frame(GstVideoFrame source, GstVideoFrame& target, GstStructure* options) {
  source.info.fps_n = target.info.fps_n;
  source.info.fps_d = target.info.fps_d;
  source.info.interlace_mode = target.info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  gst_structure_set(options, GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
                    GST_VIDEO_DITHER_NONE, nullptr);
  GstVideoConverter* converter = gst_video_converter_new(&source.info, &target.info, options);
  if (converter == nullptr) {
    throw Error(fmt::format("GStreamer cannot turn {} into {}", GST_VIDEO_INFO_NAME(&source.info),
                            GST_VIDEO_INFO_NAME(&target.info)),
                "Put videoconvert before npuinfer, and ask for RGB.");
  }
  gst_video_converter_frame(converter, &source, &target);
  gst_video_converter_free(converter);
}

MappedFrame::MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access)
    : picture_(visible_picture(buffer, info)) {
  const auto flags =
      static_cast<GstMapFlags>(static_cast<int>(access) | GST_VIDEO_FRAME_MAP_FLAG_NO_REF);
  if (gst_video_frame_map(&mapped_, &info, buffer, flags) != FALSE) {
    note_handover(mapped_.data[0], true);
    return;
  }
  throw Error(
      fmt::format("cannot map a buffer of {} bytes as a {}×{} {} frame",
                  gst_buffer_get_size(buffer), info.width, info.height, GST_VIDEO_INFO_NAME(&info)),
      "Check that the caps describe the buffers.");
}

MappedFrame::~MappedFrame() {
  note_handover(mapped_.data[0], false);
  gst_video_frame_unmap(&mapped_);
}

Frame MappedFrame::copy_to(std::vector<std::uint8_t>& pixels) const {
  if (has_whole_samples(*mapped_.info.finfo)) {
    GstVideoFrame copy = frame_like(mapped_, GST_VIDEO_FRAME_FORMAT(&mapped_), pixels);
    gst_video_frame_copy(&copy, &mapped_);
    return describe(copy);
  }
  GstVideoFrame plain = frame_like(mapped_, choose_whole_sample_format(mapped_.info), pixels);
  convert_frame(mapped_, plain, gst_structure_new_empty("options"));
  return describe(plain);
}

Frame MappedFrame::describe(const GstVideoFrame& planes) const {
  const GstVideoInfo& info = planes.info;
  Frame frame{ColorModel::kRgb, {}, picture_, {}};
  if (GST_VIDEO_INFO_IS_YUV(&info)) frame.model = ColorModel::kYuv;
  if (GST_VIDEO_INFO_IS_GRAY(&info)) frame.model = ColorModel::kGray;
  for (guint i = 0; i < std::min(GST_VIDEO_INFO_N_COMPONENTS(&info), 3U); ++i) {
    const int high_byte = GST_VIDEO_INFO_COMP_DEPTH(&info, i) > 8 ? 1 : 0;
    const auto used_bits = static_cast<int>(info.finfo->depth[i] + info.finfo->shift[i]);
    // GStreamer's table puts the V of P010 and its like one byte after U, and not one word.
    const int correction = high_byte * static_cast<int>(info.finfo->poffset[i] % 2);
    frame.components[i] = {GST_VIDEO_FRAME_COMP_DATA(&planes, i) + correction + high_byte,
                           GST_VIDEO_INFO_COMP_PSTRIDE(&info, i),
                           GST_VIDEO_INFO_COMP_STRIDE(&info, i),
                           static_cast<int>(info.finfo->w_sub[i]),
                           static_cast<int>(info.finfo->h_sub[i]),
                           high_byte * (16 - used_bits)};
  }
  Colorimetry colors;
  if (gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &colors.red_weight,
                                       &colors.blue_weight) != FALSE) {
    frame.colorimetry = colors;
  }
  frame.colorimetry.full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  frame.has_16_bits = GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8;
  return frame;
}

GstVideoFrame MappedFrame::window(const Rectangle& area) const {
  GstVideoFrame part = mapped_;
  part.info.width = area.width;
  part.info.height = area.height;
  const GstVideoFormatInfo& format = *part.info.finfo;
  for (guint i = 0; i < format.n_components; ++i) {
    const guint plane = format.plane[i];
    part.data[plane] = static_cast<guint8*>(mapped_.data[plane]) +
                       std::ptrdiff_t{area.y >> format.h_sub[i]} * part.info.stride[plane] +
                       std::ptrdiff_t{area.x >> format.w_sub[i]} * format.pixel_stride[i];
  }
  return part;
}

}  // namespace npu::gst
