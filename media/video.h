#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/preprocess/frame.h"
#include "runtime/support/error.h"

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

  /// After the last of `count` frames, throws for a video that had none or is damaged.
  void require_whole(const std::string& name, std::int64_t count) const {
    if (count == 0)
      throw Error(fmt::format("\"{}\" has no frames that can be decoded", name), "Copy it again.");
    if (const std::string damage = describe_damage(); !damage.empty()) {
      throw Error(
          fmt::format("\"{}\" {}", name, damage),
          fmt::format("Copy it again. The {} frames that could be decoded were run.", count));
    }
  }
};

/// A name is always a file's, and a playlist cannot lead to the network.
std::unique_ptr<VideoReader> open_video(const std::filesystem::path& path);

/// Opens a camera or a video on the network. Nothing that it names can lead to a file. A camera's
/// frames are skipped while its reader is behind.
std::unique_ptr<VideoReader> open_video_uri(const std::string& uri);

/// Turns FFmpeg's log off for the whole process, so it is for a program to call, and no library.
void silence_video_library();

}  // namespace npu
