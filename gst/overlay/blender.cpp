#include "gst/overlay/blender.h"

#include <algorithm>
#include <array>

namespace npu::gst {
namespace {

/// `x` and `y` are the sprite's corner in the window.
void blend(const Sprite& sprite, int x, int y, GstVideoFrame& window) {
  GstBuffer* pixels =
      gst_buffer_new_memdup(sprite.pixels.data(), sprite.pixels.size() * sizeof sprite.pixels[0]);
  gst_buffer_add_video_meta(pixels, GST_VIDEO_FRAME_FLAG_NONE,
                            GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, sprite.width, sprite.height);
  GstVideoOverlayRectangle* rectangle = gst_video_overlay_rectangle_new_raw(
      pixels, x, y, sprite.width, sprite.height, GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE);
  GstVideoOverlayComposition* composition = gst_video_overlay_composition_new(rectangle);
  gst_video_overlay_composition_blend(composition, &window);
  gst_video_overlay_composition_unref(composition);
  gst_video_overlay_rectangle_unref(rectangle);
  gst_buffer_unref(pixels);
}

/// A sprite's colour as the three 16-bit components of an unpacked pixel.
std::array<double, 3> to_deep_color(std::uint32_t color, const GstVideoInfo& info) {
  const double red = color >> 16U & 0xFFU;
  const double green = color >> 8U & 0xFFU;
  const double blue = color & 0xFFU;
  if (GST_VIDEO_INFO_IS_RGB(&info)) return {257 * red, 257 * green, 257 * blue};
  Colorimetry colors;
  if (GST_VIDEO_INFO_IS_YUV(&info))
    gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &colors.red_weight,
                                     &colors.blue_weight);
  const double luma =
      colors.red_weight * (red - green) + green + colors.blue_weight * (blue - green);
  const bool is_full = info.colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235;
  const double chroma = (is_full ? 256 : 256.0 * 224 / 255) / 2;
  return {is_full ? 257 * luma : 256 * (16 + luma * 219 / 255),
          32768 + chroma * (blue - luma) / (1 - colors.blue_weight),
          32768 + chroma * (red - luma) / (1 - colors.red_weight)};
}

/// Blends into a format of more than 8 bits, which GStreamer's own blending cannot do.
void blend_deep(const Sprite& sprite, int x, int y, GstVideoFrame& window) {
  const GstVideoFormatInfo& format = *window.info.finfo;
  const int width = window.info.width;
  // Some formats are packed in groups of up to six pixels.
  std::vector<std::uint16_t> line(std::size_t{4} * (width + 6));
  for (int row = std::max(y, 0); row < std::min(y + sprite.height, window.info.height); ++row) {
    format.unpack_func(&format, GST_VIDEO_PACK_FLAG_NONE, line.data(), window.data,
                       window.info.stride, 0, row, width);
    for (std::ptrdiff_t column = std::max(x, 0); column < std::min(x + sprite.width, width);
         ++column) {
      const std::uint32_t color =
          sprite.pixels[std::ptrdiff_t{row - y} * sprite.width + column - x];
      const double alpha = (color >> 24U) / 255.0;
      std::uint16_t* sample = &line[4 * column];
      for (const double own : to_deep_color(color, window.info)) {
        ++sample;
        *sample = static_cast<std::uint16_t>(*sample + (own - *sample) * alpha);
      }
    }
    format.pack_func(&format, GST_VIDEO_PACK_FLAG_NONE, line.data(), 0, window.data,
                     window.info.stride, window.info.chroma_site, row, width);
  }
}

/// Gives the whole window the colour of its first pixel, which is much faster than blending it.
void spread_corner(GstVideoFrame& window) {
  const GstVideoFormatInfo* format = window.info.finfo;
  for (guint i = 0; i < format->n_components; ++i) {
    guint8* row = GST_VIDEO_FRAME_COMP_DATA(&window, i);
    const guint8 sample = *row;
    const std::ptrdiff_t step = format->pixel_stride[i];
    const std::ptrdiff_t end = step * GST_VIDEO_FRAME_COMP_WIDTH(&window, i);
    for (int rows = GST_VIDEO_FRAME_COMP_HEIGHT(&window, i); rows > 0;
         --rows, row += GST_VIDEO_FRAME_COMP_STRIDE(&window, i)) {
      for (std::ptrdiff_t x = 0; x < end; x += step) row[x] = sample;
    }
  }
}

}  // namespace

void Blender::draw(const std::vector<PlacedSprite>& sprites, const MappedFrame& frame,
                   const GstVideoInfo& info, const Rectangle& picture) {
  if (format_.finfo == nullptr || gst_video_info_is_equal(&format_, &info) == FALSE)
    blended_.clear();
  format_ = info;
  std::erase_if(blended_, [](const auto& each) { return each.first.expired(); });
  const bool is_deep = GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8;
  if (!has_whole_samples(*info.finfo) || info.finfo->w_sub[1] > 1) {
    GstVideoFrame whole = frame.window(
        {0, 0, std::max(info.width, picture.x + picture.width), picture.y + picture.height});
    for (const auto& [x, y, sprite] : sprites) (is_deep ? blend_deep : blend)(*sprite, x, y, whole);
    return;
  }
  // GStreamer's blending converts whole rows, so each sprite gets a window only as wide as it is.
  for (const auto& [x, y, sprite] : sprites) {
    Rectangle area{std::max(x, picture.x) & ~1, std::max(y, picture.y) & ~1};
    area.width = std::min((x + sprite->width + 1) & ~1, picture.x + picture.width) - area.x;
    area.height = std::min(y + sprite->height, picture.y + picture.height) - area.y;
    if (area.width <= 0 || area.height <= 0) continue;
    GstVideoFrame window = frame.window(area);
    const bool covers_window =
        x <= area.x && y <= area.y && x + sprite->width >= area.x + area.width;
    if (is_deep) {
      blend_deep(*sprite, x - area.x, y - area.y, window);
    } else if (sprite->is_plain && covers_window) {
      GstVideoFrame corner = frame.window({area.x, area.y, std::min(area.width, 2), 1});
      blend({2, 1, std::vector(2, sprite->pixels[0])}, 0, 0, corner);
      spread_corner(window);
    } else if (sprite->is_opaque && area == Rectangle{x, y, sprite->width, sprite->height}) {
      draw_opaque(sprite, window);
    } else {
      blend(*sprite, x - area.x, y - area.y, window);
    }
  }
}

void Blender::draw_opaque(const std::shared_ptr<const Sprite>& sprite, GstVideoFrame& window) {
  const auto [kept, is_new] = blended_.try_emplace(sprite);
  GstVideoFrame copy = frame_like(window, GST_VIDEO_FRAME_FORMAT(&window), kept->second);
  if (is_new) {
    blend(*sprite, 0, 0, window);
    gst_video_frame_copy(&copy, &window);
  } else {
    gst_video_frame_copy(&window, &copy);
  }
}

}  // namespace npu::gst
