#pragma once

extern "C" {
#include <libavformat/avformat.h>
}

#include <optional>

namespace npu {

/// Compares the packets that a video file gave with what its container says that it holds.
class PacketSurvey {
 public:
  void count(const AVPacket& packet, const AVStream& stream, bool is_video);

  /// Is asked after the last packet.
  [[nodiscard]] bool is_cut_short(AVFormatContext& file, AVStream& video) const;

 private:
  // In seconds.
  double end_ = 0;  ///< The latest end of any stream.
  std::optional<double> video_end_;
  double longest_step_ = 0;
};

}  // namespace npu
