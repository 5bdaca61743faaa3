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
  explicit VideoReader(const std::filesystem::path& path);
  ~VideoReader();
  VideoReader(const VideoReader&) = delete;
  VideoReader& operator=(const VideoReader&) = delete;

  /// Moves to the next frame, and returns whether there was one.
  bool advance();

  /// Upright and undistorted, and valid until the next advance().
  [[nodiscard]] Frame frame();
  /// In nanoseconds from the start.
  [[nodiscard]] std::optional<std::uint64_t> time() const;

  /// After the last frame: that it is cut short, or has lost frames. Empty for a whole video.
  [[nodiscard]] std::string describe_damage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace npu
