#pragma once

#include <memory>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/heads/results.h"

namespace npu {

class HeadDecoder {
 public:
  HeadDecoder() = default;
  virtual ~HeadDecoder() = default;
  HeadDecoder(const HeadDecoder&) = delete;
  HeadDecoder& operator=(const HeadDecoder&) = delete;

  /// Appends every class of every cell whose score is above the threshold.
  virtual void find_candidates(const Results& results, float threshold,
                               std::vector<Candidate>& candidates) = 0;

  /// A cell's box in the pixels of the model's input, for the results that were last searched.
  [[nodiscard]] virtual Box box(const Results& results, int cell) const = 0;

  /// Gives an annotation the mask or the keypoints of its cell, in the model input's pixels.
  virtual void add_details(const Results& /*results*/, Annotation& /*annotation*/) const {}
};

/// The model must outlive the decoder.
std::unique_ptr<HeadDecoder> make_decoder(const Model& model, const Head& head);

}  // namespace npu
