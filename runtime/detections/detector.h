#pragma once

#include <memory>
#include <vector>

#include "runtime/detections/detection.h"
#include "runtime/heads/decoder.h"
#include "runtime/session/results.h"

namespace npu {

/// Turns one model's results into boxes in the picture's own pixels.
class Detector {
 public:
  /// Throws for a model that has no head.
  explicit Detector(std::shared_ptr<const Model> model);

  [[nodiscard]] const std::shared_ptr<const Model>& model() const { return model_; }

  /// Best first. `classes` lists those wanted, or is empty for all. The next call overwrites them.
  const std::vector<Detection>& detect(const Results& results, const Thresholds& thresholds,
                                       const std::vector<int>& classes = {});

 private:
  std::shared_ptr<const Model> model_;
  std::unique_ptr<HeadDecoder> decoder_;
  std::vector<Candidate> candidates_;
  std::vector<Detection> detections_;
};

/// The ONNX model's outputs, with its own names, shapes and types.
NamedArrays model_outputs(const Results& results);

}  // namespace npu
