#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>

#include "runtime/detections/event.h"

namespace npu::gst {

/// A folder in which the oldest snapshots make room for new ones. Its other files are left alone,
/// and do not count.
class SnapshotFolder {
 public:
  /// Makes the folder. Throws where it cannot be written.
  SnapshotFolder(std::filesystem::path folder, std::uintmax_t most_bytes);

  /// For the event with this index among those of a frame. It has no text of the user's. Any thread
  /// may ask.
  [[nodiscard]] std::filesystem::path name(std::int64_t microseconds, std::int64_t frame,
                                           std::size_t index, const VideoEvent& event) const;

  void write(const std::filesystem::path& path, std::string_view jpeg);

 private:
  void scan();

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
  std::map<std::filesystem::path, std::uintmax_t> sizes_;  ///< The names sort by time.
  std::uintmax_t bytes_ = 0;
  std::chrono::steady_clock::time_point next_scan_;
};

}  // namespace npu::gst
