#include "gst/track/frame_colors.h"

#include "runtime/engine/preprocessor.h"

namespace npu::gst {

ColorReader FrameColors::prepare(const Frame& frame, std::optional<std::uint64_t> pts,
                                 std::optional<std::uint64_t> source_pts) {
  constexpr double kKeptPixels = 384 * 216;
  constexpr std::size_t kMostKeptFrames = 32;
  has_late_results_ = has_late_results_ || source_pts;
  while (!earlier_.empty() &&
         (earlier_.size() == kMostKeptFrames || earlier_.front().pts < source_pts.value_or(0)))
    earlier_.pop_front();
  if (has_late_results_ && pts) {
    const double scale = std::min(std::sqrt(kKeptPixels / frame.width() / frame.height()), 1.0);
    const int width = stretched_side(frame.width(), scale);
    const int height = stretched_side(frame.height(), scale);
    earlier_.push_back({*pts, width, height, pack_pixels(frame, width, height, ColorOrder::kRgb)});
  }
  if (!source_pts) return std::bind_front(read_colors, frame);
  if (earlier_.empty() || earlier_.front().pts != source_pts) return {};
  const SmallFrame& small = earlier_.front();
  return std::bind_front(read_colors, Frame::packed(small.rgb.data(), small.width, small.height,
                                                    std::ptrdiff_t{3} * small.width, false));
}

}  // namespace npu::gst
