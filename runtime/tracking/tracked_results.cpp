#include "runtime/tracking/tracked_results.h"

namespace npu {

std::vector<Annotation> TrackedResults::detect(Detector& detector, const Results& results,
                                               const Thresholds& thresholds,
                                               const ClassChoice& classes, const Frame* frame) {
  Thresholds lowered = thresholds;
  lowered.score = least_score(thresholds);
  lowered.max_detections = std::max(thresholds.max_detections, Thresholds().max_detections);
  std::vector<Annotation> boxes;
  std::vector<Detection> weak;
  for (const Detection& each : detector.detect(results, lowered, classes)) {
    if (each.score > thresholds.score && std::ssize(boxes) < thresholds.max_detections) {
      boxes.push_back(detector.annotate(results, each, results.model()->labels));
    } else {
      weak.push_back(each);
    }
  }
  ColorReader colors;
  if (frame != nullptr) {
    colors = [&](const Box& box) {
      return read_colors(*frame, Mapping{1.0 / frame->width(), 1.0 / frame->height()}(box));
    };
  }
  tracker_.update(boxes, weak, time_, colors);
  return boxes;
}

}  // namespace npu
