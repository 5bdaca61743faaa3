#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/detections/detection.h"
#include "runtime/heads/decoder.h"
#include "runtime/heads/results.h"

namespace npu {

/// From the pixels of the model's input to the picture's.
Mapping to_source(const Fit& fit);

struct ClassChoice {
  std::vector<int> only{};        ///< The ids of the classes to keep. Empty for all.
  std::map<int, float> scores{};  ///< Thresholds that take the place of the common one.
  bool is_multi_label = false;    ///< Whether a cell or a row may give more than its best class.

  [[nodiscard]] float score_of(int class_id, float common) const {
    return scores.contains(class_id) ? scores.at(class_id) : common;
  }
};

/// Turns one model's results into boxes in the picture's own pixels.
class Detector {
 public:
  /// Throws for a model that has no head.
  explicit Detector(std::shared_ptr<const Model> model);

  [[nodiscard]] const std::shared_ptr<const Model>& model() const { return model_; }

  /// Returns the detections, best first. The next call overwrites them.
  const std::vector<Detection>& detect(const Results& results, const Thresholds& thresholds,
                                       const ClassChoice& classes = {});

  /// Adds the label, and all else that the head gives, to a detection from the last detect().
  [[nodiscard]] Annotation annotate(const Results& results, const Detection& detection,
                                    const std::vector<std::string>& labels) const;
  /// All detections, each with the model's label.
  std::vector<Annotation> annotate_all(const Results& results, const Thresholds& thresholds,
                                       const ClassChoice& classes = {});

 private:
  std::shared_ptr<const Model> model_;
  std::unique_ptr<HeadDecoder> decoder_;
  std::vector<Candidate> candidates_;
  std::vector<Detection> detections_;
};

}  // namespace npu
