#include "media/packet_survey.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace npu {

void PacketSurvey::count(const AVPacket& packet, const AVStream& stream, bool is_video) {
  const std::int64_t stamp = packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts;
  if (stamp == AV_NOPTS_VALUE) return;
  const double end = (static_cast<double>(stamp) + static_cast<double>(packet.duration)) *
                     av_q2d(stream.time_base);
  end_ = std::max(end_, end);
  if (!is_video) return;
  longest_step_ = std::max(longest_step_, end - video_end_.value_or(end));
  video_end_ = std::max(video_end_.value_or(end), end);
}

bool PacketSurvey::is_cut_short(AVFormatContext& file, AVStream& video) const {
  const std::int64_t size = file.pb == nullptr ? -1 : avio_size(file.pb);
  const AVIndexEntry* last =
      avformat_index_get_entry(&video, avformat_index_get_entries_count(&video) - 1);
  if (size > 0 && last != nullptr && last->pos + last->size > size) return true;
  const std::string_view container = file.iformat->name;
  // A transport stream states no length, but has packets of one of three sizes.
  if (container == "mpegts")
    return size > 0 && size % 188 != 0 && size % 192 != 0 && size % 204 != 0;
  // An MP4's index lists every packet, and its duration may hold a pause at the end.
  if (!video_end_ || container.starts_with("mov")) return false;
  // The last frame of a video need not say how long it lasts.
  const double slack = longest_step_ + 0.1;
  // FFmpeg shortens the duration of an AVI file that is cut, but not its count of frames.
  if (container == "avi")
    return static_cast<double>(video.nb_frames) * av_q2d(video.time_base) > *video_end_ + slack;
  return file.duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
         static_cast<double>(file.duration) / AV_TIME_BASE > end_ + slack;
}

}  // namespace npu
