#include "gst/blender.h"

#include <algorithm>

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

/// GStreamer does not blend into more than 8 bits.
void blend_gray16(const Sprite& sprite, int x, int y, GstVideoFrame& window) {
  for (std::ptrdiff_t row = std::max(y, 0); row < std::min(y + sprite.height, window.info.height);
       ++row) {
    guint8* line = static_cast<guint8*>(window.data[0]) + row * window.info.stride[0];
    for (std::ptrdiff_t column = std::max(x, 0);
         column < std::min(x + sprite.width, window.info.width); ++column) {
      const std::uint32_t color = sprite.pixels[(row - y) * sprite.width + column - x];
      const std::uint32_t luma =
          (77 * (color >> 16U & 0xFFU) + 150 * (color >> 8U & 0xFFU) + 29 * (color & 0xFFU)) >> 8U;
      const std::uint32_t alpha = color >> 24U;
      guint8* sample = line + 2 * column;
      GST_WRITE_UINT16_LE(sample,
                          (257 * luma * alpha + GST_READ_UINT16_LE(sample) * (255 - alpha)) / 255);
    }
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

void Blender::draw(const std::vector<Stamp>& stamps, const MappedFrame& frame,
                   const GstVideoInfo& info, const Rectangle& picture) {
  if (format_.finfo == nullptr || gst_video_info_is_equal(&format_, &info) == FALSE)
    blended_.clear();
  format_ = info;
  std::erase_if(blended_, [](const auto& each) { return each.first.expired(); });
  // Blending converts whole rows of the frame that it is given, so each gets a narrow one.
  for (const auto& [x, y, sprite] : stamps) {
    Rectangle area{std::max(x, picture.x) & ~1, std::max(y, picture.y) & ~1};
    area.width = std::min((x + sprite->width + 1) & ~1, picture.x + picture.width) - area.x;
    area.height = std::min(y + sprite->height, picture.y + picture.height) - area.y;
    if (area.width <= 0 || area.height <= 0) continue;
    GstVideoFrame window = frame.window(area);
    if (GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8) {
      blend_gray16(*sprite, x - area.x, y - area.y, window);
    } else if (sprite->is_plain) {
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
  GstVideoFrame copy = frame_like(window, kept->second);
  if (is_new) {
    blend(*sprite, 0, 0, window);
    gst_video_frame_copy(&copy, &window);
  } else {
    gst_video_frame_copy(&window, &copy);
  }
}

}  // namespace npu::gst
