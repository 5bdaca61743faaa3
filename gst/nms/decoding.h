#pragma once

#include "gst/base/filter.h"
#include "gst/meta/frame_detections.h"
#include "runtime/heads/detector.h"

namespace npu::gst {

inline constexpr const char* kScoreProperty = "class-confidence-threshold";

struct NamedClasses {
  std::vector<std::string> labels;
  ClassChoice choice{};

  /// The same choice for another model, with its labels, as far as it has those classes.
  [[nodiscard]] NamedClasses carried_to(const Model& model) const;
};

/// The labels and classes that npunms's properties select. Throws where they do not fit the model.
NamedClasses choose_classes(const Properties& properties, const Model& model);

/// Turns one run's results into boxes, as npunms's properties say at the time.
class Decoding {
 public:
  struct Found {
    std::vector<Annotation> boxes{};
    std::vector<Detection> weak{};
    float least_wanted = 0;  ///< The lowest of the thresholds.
  };

  explicit Decoding(const Filter::Context& context) : context_(context) {}

  /// Boxes that score below their threshold, but above `weak_score`, go into Found::weak. So do
  /// those beyond the most boxes.
  Found decode(const Results& results, float weak_score);

  [[nodiscard]] int most_boxes(const Model& model) const;

  /// What the last results were searched for. Before any, `model` tells, which may be null.
  std::shared_ptr<const Search::Classes> classes(const std::shared_ptr<const Model>& model);

 private:
  void follow_changes(const std::shared_ptr<const Model>& model);
  [[nodiscard]] double chosen(const char* property, double fallback) const;

  Filter::Context context_;
  std::unique_ptr<Detector> detector_;
  NamedClasses classes_;
  std::shared_ptr<const Search::Classes> searched_;
};

}  // namespace npu::gst
