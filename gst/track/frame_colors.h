#pragma once

#include <deque>

#include "gst/base/video_frame.h"
#include "runtime/preprocess/orientation.h"
#include "runtime/tracking/appearance.h"

namespace npu::gst {

/// Reads the colours of boxes for nputrack. A late result's boxes belong to an earlier frame, so
/// once there has been one, small copies of the frames since are kept.
class FrameColors {
 public:
  /// Is called for each frame. `frame` is upright, and must last while the reader is used.
  /// `source_pts` is set for a late result. The reader is empty where its frame is not known.
  ColorReader prepare(const Frame& frame, std::optional<std::uint64_t> pts,
                      std::optional<std::uint64_t> source_pts);

  void forget() { earlier_.clear(); }

 private:
  struct SmallFrame {
    std::uint64_t pts;
    int width;
    int height;
    std::vector<std::uint8_t> rgb;
  };

  std::deque<SmallFrame> earlier_;
  bool has_late_results_ = false;
};

}  // namespace npu::gst
