#pragma once

#include <cstdint>
#include <vector>

#include "runtime/detections/annotation.h"

namespace npu {

/// Numbers the objects of a stream, by track or else by overlap, while each stays in sight. Unlike
/// a track, a number is given at once, and ends with the first picture that lacks its object. A
/// second model's result for a box thus never passes to another object in the same place.
class IouTracker {
 public:
  /// Returns each box's object number. The time is in seconds.
  std::vector<std::int64_t> follow(const std::vector<Annotation>& boxes, double time);

  void reset() { boxes_.clear(); }

 private:
  std::vector<Annotation> boxes_;
  std::vector<std::int64_t> numbers_;
  std::int64_t next_ = 0;
  double time_ = 0;
};

}  // namespace npu
