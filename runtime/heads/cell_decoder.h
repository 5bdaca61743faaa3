#pragma once

#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/detections/annotation.h"
#include "runtime/format/model.h"
#include "runtime/heads/cell_boxes.h"
#include "runtime/heads/decoder.h"

namespace npu {

/// The view whose logits rule out most of a level's cells: the objectness where that scales the
/// score, else the classes.
const View& gate_of(const CellHead& head, const CellHead::Level& level);

/// Sets each cell's byte of `mask` to whether it may score above the threshold. Of the level's
/// views it reads only the gate, and a decoder reads the others only at those cells.
void mark_scoring_cells(const Memory& memory, const CellHead& head, const CellHead::Level& level,
                        float threshold, std::span<std::uint8_t> mask);

/// Cells count through the levels, and row by row within each.
class CellDecoder final : public HeadDecoder {
 public:
  CellDecoder(const Model& model, const CellHead& head);

  void find_candidates(const Results& results, float threshold,
                       std::vector<Candidate>& candidates) override;
  [[nodiscard]] Box box(const Results& results, int cell) const override;
  void add_details(const Results& results, Annotation& annotation) const override;
  [[nodiscard]] Polygon polygon(const Results& results, int cell) const override;

  /// The centre and the size of a cell's box. An oriented box's are those of its own rectangle.
  [[nodiscard]] BoxNumbers centred_box(const Memory& memory, int cell) const;
  /// A cell's mask coefficients, keypoints or angle, as the ONNX model would give them.
  [[nodiscard]] std::vector<float> extras(const Memory& memory, int cell) const;

  /// What the ONNX model's own decoding would give, as float32.
  [[nodiscard]] Array output(const Results& results);

 private:
  struct Level {
    const CellHead::Level* layout;
    int first_cell;
    CellFunctions functions;
  };

  [[nodiscard]] const Level& level_of(int cell) const;
  [[nodiscard]] static BoxNumbers raw_box(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static double objectness(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static BoxNumbers distances(const Memory& memory, const Level& level, int cell);
  void find_by_softmax(const Memory& memory, float threshold,
                       std::vector<Candidate>& candidates) const;
  [[nodiscard]] Array suppressed_output(const Results& results);

  const CellHead& head_;
  std::vector<Level> levels_;
};

}  // namespace npu
