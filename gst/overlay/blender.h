// Puts sprites into video frames of any format.
#pragma once

#include <gst/video/video.h>

#include <map>
#include <memory>
#include <vector>

#include "gst/base/video_frame.h"
#include "runtime/drawing/sprite.h"

namespace npu::gst {

class Blender {
 public:
  /// `picture` is the part of the frame that may be drawn on.
  void draw(const std::vector<PlacedSprite>& sprites, const MappedFrame& frame,
            const GstVideoInfo& info, const Rectangle& picture);

 private:
  void draw_opaque(const std::shared_ptr<const Sprite>& sprite, GstVideoFrame& window);

  /// A cache of opaque sprites in `format_`, kept while the sprites live. Such a sprite gives the
  /// same pixels wherever it lands, so it is blended once and then copied.
  std::map<std::weak_ptr<const Sprite>, std::vector<std::uint8_t>, std::owner_less<>> blended_;
  GstVideoInfo format_{};
};

}  // namespace npu::gst
