#include "gst/infer/statistics.h"

namespace npu::gst {

constexpr std::size_t kRecentResults = 16;

Statistics::Statistics(Properties& properties) : properties_(properties) {
  publish();
}

void Statistics::note_stage(Stage stage) {
  const std::lock_guard lock(mutex_);
  stage_ = stage;
  publish();
}

void Statistics::count_frame(bool skips_one) {
  const std::lock_guard lock(mutex_);
  ++frames_;
  skipped_ += skips_one ? 1 : 0;
  publish();
}

GstClockTime Statistics::count_result(GstClockTime arrival, double computed_share) {
  const std::lock_guard lock(mutex_);
  ++inferred_;
  if (recent_.size() == kRecentResults) recent_.pop_front();
  recent_.push_back({arrival, gst_util_get_timestamp(), computed_share});
  latency_ = 0;
  for (const Result& each : recent_) latency_ += (each.end - each.arrival) / recent_.size();
  publish();
  return latency_;
}

void Statistics::publish() {
  const double rate = recent_.size() < 2
                          ? 0
                          : 1e9 * static_cast<double>(recent_.size() - 1) /
                                static_cast<double>(recent_.back().end - recent_.front().end + 1);
  double computed_share = 0;
  for (const Result& each : recent_)
    computed_share += each.computed_share / static_cast<double>(recent_.size());
  properties_.publish(
      "stats",
      gst_structure_new("npuinfer-stats", "frames", G_TYPE_UINT64, frames_, "inferred",
                        G_TYPE_UINT64, inferred_, "skipped", G_TYPE_UINT64, skipped_, "rate",
                        G_TYPE_DOUBLE, rate, "latency", G_TYPE_UINT64, latency_, "computed-share",
                        G_TYPE_DOUBLE, computed_share, "stage", G_TYPE_STRING, stage_name(stage_),
                        "precision", G_TYPE_STRING, precision_name(stage_), nullptr));
}

}  // namespace npu::gst
