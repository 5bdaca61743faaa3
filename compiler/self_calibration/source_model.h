#pragma once

#include "compiler/compile.h"
#include "compiler/self_calibration/frame_sampler.h"
#include "runtime/engine/calibrator.h"

namespace npu {

/// An ONNX model with the user's options, and the ways in which self-calibration compiles it.
class SourceModel {
 public:
  /// Throws for options that do not suit a compilation in the background.
  SourceModel(const ModelFile& file, std::vector<std::string> options);

  [[nodiscard]] const std::string& key() const { return key_; }
  /// Whether the files that the model and its options name are as they were at first.
  [[nodiscard]] bool is_unchanged() const;
  /// Whether the options give samples.
  [[nodiscard]] bool has_samples() const { return !request_.options.calibration.empty(); }

  /// From what the model itself tells. It may have no head, and may take only tensors.
  Compilation compile_untried(Reporter& reporter) const;
  /// Finds the head and the preprocessing by trials on the frames.
  Compilation compile_in_float(const std::vector<SharedImage>& frames, Reporter& reporter) const;
  /// At the options' precision, and through the accuracy gate.
  Compilation compile_calibrated(const std::vector<SharedImage>& frames, Reporter& reporter) const;
  /// In float, with the head and the preprocessing that `calibrated` has.
  Compilation compile_twin(const Model& calibrated, const SharedImage& frame,
                           Reporter& reporter) const;

  /// What trials on frames may yet find of a model. Empty where nothing is left.
  [[nodiscard]] std::optional<Error> find_gap(const Model& model) const;

 private:
  [[nodiscard]] CompileRequest with_frames(const std::vector<SharedImage>& frames) const;

  std::vector<std::string> words_;
  CompileRequest request_;
  std::string key_;
};

/// The size and the layout of the picture that a model's first input may be.
std::optional<Preprocessing> find_picture_input(const Model& model);

}  // namespace npu
