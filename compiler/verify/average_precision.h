// COCO's measure of a detector, as pycocotools computes it for objects of all sizes.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "runtime/detections/annotation.h"

namespace npu {

/// An object that is there, or that was found. It needs only the parts that are compared.
struct Instance {
  Detection detection;
  bool is_crowd = false;  ///< Finding it is neither right nor wrong.
  Bitmap mask{};
  std::vector<Keypoint> keypoints{};  ///< A true one whose score is 0 is not labelled.
  double area = 0;  ///< Of a true object. It sets how far its keypoints may be off.
  Polygon polygon{};

  /// With the mask at the picture's resolution.
  static Instance of(const Annotation& annotation);
};

enum class Compared : std::uint8_t {
  kBoxes,
  kMasks,
  /// Unlike in COCO, two empty masks are as alike as their boxes. A model's own masks can be empty.
  kMasksOrBoxes,
  kKeypoints,
  kPolygons,
};

/// The pixels that both masks mark, and those that the first and the second mark.
std::array<std::int64_t, 3> count_marks(const Bitmap& a, const Bitmap& b);

/// The figures are percentages.
struct AveragePrecision {
  double over_thresholds;  ///< The mean over overlaps of 0.5 to 0.95.
  double at_half;
  std::map<int, double> by_class{};  ///< Each class's mean over the overlaps.
  double over_boxes = 0;  ///< The mean of `by_class`, with each class weighted by its true boxes.
};

/// Takes one picture after the other, and keeps only which detections were right.
class PrecisionMeter {
 public:
  /// COCO's 17 keypoints have its deviations. Others have `sigma` or, as in Ultralytics, 1 over
  /// their count.
  explicit PrecisionMeter(Compared compared = Compared::kBoxes, std::optional<double> sigma = {})
      : compared_(compared), sigma_(sigma) {}

  /// COCO counts only the best 100 boxes or 20 poses of a class in a picture. Where the truth is a
  /// model's own results, a crowd would then keep even that model from agreeing with itself.
  void count_all() { counts_all_ = true; }

  void add(const std::vector<Instance>& truth, const std::vector<Instance>& found);
  /// Adds the pictures of another meter.
  PrecisionMeter& operator+=(const PrecisionMeter& other);

  /// The mean over the classes that have true objects. Nothing where none has.
  [[nodiscard]] std::optional<AveragePrecision> result() const;

 private:
  static constexpr int kOverlaps = 10;
  enum class Match : std::uint8_t { kWrong, kRight, kIgnored };
  struct Verdict {
    float score;
    std::array<Match, kOverlaps> outcomes;
  };
  struct ClassRecord {
    int true_boxes = 0;
    std::vector<Verdict> verdicts;
  };

  [[nodiscard]] bool is_ignored(const Instance& truth) const;
  [[nodiscard]] double likeness(const Instance& found, const Instance& truth) const;
  void judge_class(std::vector<const Instance*> found, const std::vector<const Instance*>& truth,
                   ClassRecord& record) const;
  static double area_under_curve(const ClassRecord& record, int level);

  Compared compared_;
  std::optional<double> sigma_;
  bool counts_all_ = false;
  std::map<int, ClassRecord> records_;
};

}  // namespace npu
