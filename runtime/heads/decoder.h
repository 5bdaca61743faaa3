#pragma once

#include <memory>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/heads/results.h"

namespace npu {

/// A cell is whatever a head has one box for: a cell of a grid, a row, a region or a class's
/// pixels.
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

  /// The corners of a cell's box where that is oriented, and else nothing.
  [[nodiscard]] virtual Polygon polygon(const Results& /*results*/, int /*cell*/) const {
    return {};
  }

  /// Gives an annotation its cell's mask, keypoints, embedding or text, in the same pixels.
  virtual void add_details(const Results& /*results*/, Annotation& /*annotation*/) const {}
};

/// The model must have a head, and must outlive the decoder.
std::unique_ptr<HeadDecoder> make_decoder(const Model& model);

// The decoders of the heads that read the model's outputs.
std::unique_ptr<HeadDecoder> make_row_decoder(const Model& model, const RowHead& head);
std::unique_ptr<HeadDecoder> make_class_map_decoder(const Model& model, const TaskHead& head);
std::unique_ptr<HeadDecoder> make_text_region_decoder(const Model& model, const TaskHead& head);
/// For a head that describes the whole picture, or that gives no detection at all.
std::unique_ptr<HeadDecoder> make_whole_picture_decoder(const Model& model, const TaskHead& head);

}  // namespace npu
