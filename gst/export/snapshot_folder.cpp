#include "gst/export/snapshot_folder.h"

#include <fnmatch.h>
#include <unistd.h>

#include "gst/base/frame_time.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu::gst {

namespace fs = std::filesystem;

SnapshotFolder::SnapshotFolder(fs::path folder, std::uintmax_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if (!fs::is_directory(folder_, ignored) || ::access(folder_.c_str(), W_OK) != 0) {
    throw Error(fmt::format("cannot write snapshots into \"{}\"", folder_.string()),
                "Set snapshots to a folder that is writable, or that can be made.",
                Error::Kind::kOpenWrite);
  }
}

fs::path SnapshotFolder::name(std::int64_t microseconds, std::int64_t frame, std::size_t index,
                              const VideoEvent& event) const {
  return folder_ / fmt::format("npu-{}-{:06}-{}-{}-{}.jpg",
                               format_time(microseconds, "%Y%m%dT%H%M%S"), frame, index,
                               event.type_name(), event.track.value_or(0));
}

/// Other exporters may share the folder, and the user may empty it.
void SnapshotFolder::scan() {
  constexpr std::chrono::seconds kScanInterval{10};
  sizes_.clear();
  bytes_ = 0;
  std::error_code failure;
  for (fs::directory_iterator entry(folder_, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    if (fnmatch("npu-????????T??????.???Z-*.jpg", entry->path().filename().c_str(), 0) != 0)
      continue;
    std::error_code unknown;
    if (const std::uintmax_t size = entry->file_size(unknown); !unknown)
      bytes_ += sizes_[entry->path()] = size;
  }
  next_scan_ = std::chrono::steady_clock::now() + kScanInterval;
}

void SnapshotFolder::write(const fs::path& path, std::string_view jpeg) {
  if (std::chrono::steady_clock::now() >= next_scan_) scan();
  while (!sizes_.empty() && bytes_ + jpeg.size() > most_bytes_) {
    std::error_code ignored;
    fs::remove(sizes_.begin()->first, ignored);
    bytes_ -= sizes_.extract(sizes_.begin()).mapped();
  }
  write_file(path, jpeg);
  bytes_ += sizes_[path] = jpeg.size();
}

}  // namespace npu::gst
