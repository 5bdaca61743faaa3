#pragma once

#include <deque>

#include "gst/base/properties.h"
#include "runtime/engine/calibrator.h"

namespace npu::gst {

inline const char* precision_name(Stage stage) {
  return stage == Stage::kInteger ? "integer" : "float";
}

/// Maintains npuinfer's `stats` property. It is thread-safe.
class Statistics {
 public:
  explicit Statistics(Properties& properties);

  void note_stage(Stage stage);
  void count_frame(bool skips_one);
  /// Returns the mean latency of recent results. Times are those of gst_util_get_timestamp().
  GstClockTime count_result(GstClockTime arrival, double computed_share);

 private:
  void publish();

  Properties& properties_;
  std::mutex mutex_;
  Stage stage_ = Stage::kInteger;
  guint64 frames_ = 0;
  guint64 inferred_ = 0;
  guint64 skipped_ = 0;
  struct Result {
    GstClockTime arrival;
    GstClockTime end;
    double computed_share;
  };
  std::deque<Result> recent_;
  GstClockTime latency_ = 0;
};

}  // namespace npu::gst
