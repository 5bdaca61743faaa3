#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/preprocess/frame.h"

namespace npu {

/// Gives a video's frames in the decoder's own planes and colorimetry, as npuinfer would get them.
class VideoReader {
 public:
  virtual ~VideoReader() = default;

  /// Moves to the next frame, and returns whether there was one.
  virtual bool advance() = 0;

  /// The frame is upright and undistorted, and valid until the next advance().
  [[nodiscard]] virtual Frame frame() = 0;
  /// The frame's time, in nanoseconds from the start.
  [[nodiscard]] virtual std::optional<std::uint64_t> time() const = 0;

  /// After the last frame, says how the video is damaged. Empty for a whole video.
  [[nodiscard]] virtual std::string describe_damage() const = 0;
};

std::unique_ptr<VideoReader> open_video(const std::filesystem::path& path);

/// Turns FFmpeg's log off for the whole process, so it is for a program to call, and no library.
void silence_video_library();

}  // namespace npu
