#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "gst/base/frame_time.h"
#include "gst/base/upstream.h"
#include "gst/export/snapshot_folder.h"
#include "gst/overlay/hider.h"
#include "runtime/support/error.h"

namespace npu::gst {

/// Saves an upright JPEG for each event, from a thread of its own. What an npuoverlay on the same
/// frames is to hide is hidden here too, wherever in the pipeline that is.
class Snapshots {
 public:
  struct Moment {
    std::int64_t frame;
    gint64 time;  ///< In microseconds since 1970.
    /// A live stream does not wait for the disk, and may then go without a snapshot.
    bool is_live;
  };

  Snapshots(GstElement* exporter, const std::string& folder, std::uintmax_t most_bytes);

  /// Is called for each frame, whose boxes are in stored pixels. Names the events' snapshots.
  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display,
               FrameDetections& detections, const Moment& moment);

  /// Waits until all are saved.
  void finish(bool is_live);
  void flush();

 private:
  struct Job {
    int width;
    int height;
    std::vector<std::uint8_t> rgb;
    std::vector<std::filesystem::path> paths{};
  };

  std::vector<std::string> list_hidden_classes();
  /// A failure is an error for a file, and a warning for a camera.
  void report_failure(bool is_live);
  void serve(const std::stop_token& stop);

  GstElement* exporter_;
  SnapshotFolder folder_;
  std::optional<std::vector<Ref<GstElement>>> overlays_;
  Hider hider_;
  FrameClock clock_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  ///< The first stays until it is saved.
  std::optional<Error> failure_;
  gint64 next_warning_ = 0;
  std::jthread thread_;
};

}  // namespace npu::gst
