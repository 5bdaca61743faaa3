#pragma once

#include <array>
#include <vector>

#include "runtime/heads/decoder.h"

namespace npu {

/// Sets a cell's byte to whether any of its classes may score above the threshold.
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
  /// A function of a tensor's steps, remembered for the 256 that an 8-bit tensor has.
  class StepFunction {
   public:
    StepFunction(double (*function)(double), double scale, int origin);
    [[nodiscard]] double operator()(int steps) const {
      return steps < std::ssize(first_) ? first_[steps] : function_((steps - origin_) * scale_);
    }

   private:
    double (*function_)(double);
    double scale_;
    int origin_;
    std::array<double, 256> first_{};
  };

  struct Level {
    const GridHead::Level* layout;
    int first_cell;
    StepFunction class_score;
    StepFunction objectness;
    StepFunction bin_weight;  ///< Of the distance below the largest bin.
  };

  /// Centre x and y, width and height.
  using Centred = std::array<double, 4>;

  [[nodiscard]] const Level& level_of(int cell) const;
  [[nodiscard]] static Centred raw_box(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static double objectness(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] static Centred distances(const Memory& memory, const Level& level, int cell);
  [[nodiscard]] Centred centred_box(const Memory& memory, const Level& level, int cell) const;
  [[nodiscard]] Array cell_output(const Results& results) const;
  [[nodiscard]] Array suppressed_output(const Results& results);

  const GridHead& head_;
  std::vector<Level> levels_;
};

}  // namespace npu
