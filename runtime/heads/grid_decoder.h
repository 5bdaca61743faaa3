#pragma once

#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/annotation.h"
#include "runtime/format/model.h"
#include "runtime/heads/decoder.h"
#include "runtime/heads/grid_boxes.h"

namespace npu {

/// Sets each cell's byte of `mask` to whether any of its classes may score above the threshold.
void mark_scoring_cells(const Memory& memory, const View& classes, float threshold,
                        std::span<std::uint8_t> mask);

/// Decodes the YOLO heads. Cells count through the levels, and row by row within each.
class GridDecoder final : public HeadDecoder {
 public:
  GridDecoder(const Model& model, const GridHead& head);

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override;
  [[nodiscard]] Box box(const Results& results, int cell) const override;
  void add_details(const Results& results, Annotation& annotation) const override;

  /// What the ONNX model's own decoding would give, as float32.
  [[nodiscard]] Array output(const Results& results);

 private:
  struct Level {
    const GridHead::Level* layout;
    int first_cell;
    GridFunctions functions;
  };

  [[nodiscard]] const Level& level_of(int cell) const;
  [[nodiscard]] static BoxNumbers raw_box(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static double objectness(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static BoxNumbers distances(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] BoxNumbers centred_box(const Memory& memory, const Level& level, int cell) const;
  [[nodiscard]] Array suppressed_output(const Results& results);

  const GridHead& head_;
  std::vector<Level> levels_;
};

/// A cell's mask coefficients or keypoints, as in the ONNX model. `cell` counts within the level.
std::vector<float> decode_extras(const GridHead& head, const GridHead::Level& level,
                                 const Memory& memory, int cell);

std::vector<Keypoint> to_keypoints(const GridHead& head, const std::vector<float>& extras);

/// Sums the weighted prototypes around a box. The box and the mask are in the model input's pixels.
Mask make_mask(const View& prototypes, const Memory& memory, const Preprocessing& input,
               const std::vector<float>& weights, const Box& box);

}  // namespace npu
