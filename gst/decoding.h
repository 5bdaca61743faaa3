#pragma once

#include "gst/filter.h"
#include "runtime/heads/detector.h"

namespace npu::gst {

inline constexpr const char* kScoreProperty = "class-confidence-threshold";

/// Turns one run's results into boxes, as npunms's properties say at the time.
class Decoding {
 public:
  struct Found {
    std::vector<Annotation> boxes;
    std::vector<Detection> weak;
  };

  explicit Decoding(const Filter::Context& context) : context_(context) {}

  /// Those below their threshold, but above `weak_score`, are weak.
  Found decode(const Results& results, float weak_score);

  [[nodiscard]] int most_boxes(const Model& model) const;

 private:
  void follow_changes(const std::shared_ptr<const Model>& model);
  void choose_classes(const Model& model);
  void watch_for_missing_boxes(float least_wanted, const Results& results);
  [[nodiscard]] double chosen(const char* property, double fallback) const;

  Filter::Context context_;
  std::int64_t late_runs_ = 0;
  std::unique_ptr<Detector> detector_;
  std::vector<std::string> labels_;
  ClassChoice classes_;
};

}  // namespace npu::gst
