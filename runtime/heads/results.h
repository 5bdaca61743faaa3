#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/detection.h"
#include "runtime/preprocess/fit.h"

namespace npu {

class OnnxSession;

/// What a run leaves: enough for the detections, and for the ONNX model's outputs. It is
/// independent of the stream, and a later run into it reuses its memory.
class Results {
 public:
  Results() = default;
  ~Results() = default;
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  Results(Results&&) = default;
  Results& operator=(Results&&) = default;

  /// Copies the result tensors out of a device, except those that have no address there.
  void keep(const std::shared_ptr<const Model>& model, const Memory& device);
  /// Only points to them, so they last no longer than the device's do.
  void borrow(const std::shared_ptr<const Model>& model, const Memory& device);
  /// Makes the proposals all that is left of the tensors.
  void keep_only_proposals();

  /// Null before the first run.
  [[nodiscard]] const std::shared_ptr<const Model>& model() const { return model_; }
  /// A view of the tensors. Only the model's result_tensors() have addresses.
  [[nodiscard]] Memory memory() const { return {model_->tensors, addresses_}; }

  /// Reads into `array` an output that does not come from the head.
  void read_output(const Output& output, Array& array) const;
  /// Throws where the run has left out boxes that score above this.
  void require_boxes_above(float score) const;

  Fit fit;
  /// Cells in which no class scores above this may have no box. 0 where the tensors are whole.
  float least_score = 0;
  /// Whether the candidates above least_score have been found. The tensors of the head's boxes
  /// and scores are then left out.
  bool is_decoded = false;
  std::vector<Proposal> proposals;  ///< Those candidates, sorted by cell and class.
  NamedArrays host_outputs;
  /// The model's OutputGraph, which model_outputs() loads when it first needs it.
  mutable std::shared_ptr<const OnnxSession> output_session;

 private:
  std::shared_ptr<const Model> model_;
  std::vector<int> kept_;
  std::vector<std::vector<std::uint8_t>> copies_;
  std::vector<std::uint8_t*> addresses_;
};

}  // namespace npu
