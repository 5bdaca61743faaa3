// Decodes a float model's values with the runtime's own decoders.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/head/head_layout.h"
#include "runtime/heads/detector.h"

namespace npu {

class FloatDecoder {
 public:
  /// For the head of a network whose layers are settled.
  explicit FloatDecoder(const Model& source);
  /// For a head that is only proposed. A CellHead's views must be of the layout's branches.
  FloatDecoder(const Graph& graph, const Preprocessing& picture, const Head& head,
               const HeadLayout* layout);

  [[nodiscard]] const Model& model() const { return *model_; }
  /// The names of the values that the head reads.
  [[nodiscard]] std::vector<std::string> names() const;

  /// What a run would have left, for a picture of the model's own size.
  [[nodiscard]] Results load(const NamedArrays& values) const;

 private:
  std::shared_ptr<const Model> model_;
};

/// The detections with all that the head gives of them, best first.
std::vector<Annotation> annotate_all(const Results& results, const Thresholds& thresholds,
                                     const ClassChoice& classes = {});

}  // namespace npu
