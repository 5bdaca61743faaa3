#pragma once

#include <condition_variable>
#include <thread>

#include "gst/base/upstream.h"
#include "runtime/detections/event.h"

namespace npu::gst {

/// Keeps the stats of an npuexport, and of our elements before it, in a text file for Prometheus.
/// It has a thread of its own, so the file stays fresh while no frames come. It writes a last
/// time when it ends.
class MetricsFile {
 public:
  /// Throws where the file cannot be written, or holds something else.
  MetricsFile(GstElement* exporter, std::string path);

  /// Both are for the streaming thread.
  void find_elements();
  void note_frame(const std::vector<Boundary>& boundaries);

 private:
  [[nodiscard]] std::string format() const;
  void write();

  GstElement* exporter_;
  std::string path_;
  mutable std::mutex mutex_;
  std::vector<Ref<GstElement>> elements_;
  std::vector<Boundary> boundaries_;
  gint64 last_frame_ = 0;  ///< In microseconds since 1970.
  bool is_failing_ = false;
  std::jthread thread_;
};

}  // namespace npu::gst
