#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/format/model.h"
#include "runtime/preprocess/fit.h"
#include "runtime/preprocess/resize.h"
#include "runtime/support/thread_team.h"

namespace npu {
namespace cpu {
struct InstructionSet;
}

/// Resizes a frame and converts its colours in one pass, in integers. Calibration, `npu run` and
/// npuinfer all go through this.
class Preprocessor {
 public:
  /// The steps and the team must outlive this object.
  Preprocessor(const Preprocessing& steps, ThreadTeam& team);

  /// Writes height × width × channels bytes, in the model's colour order.
  Fit run(const Frame& frame, std::uint8_t* pixels);

 private:
  void write_row(const Frame& frame, const Fit& fit, int y, std::uint8_t* planes,
                 std::uint8_t* row) const;

  const Preprocessing& steps_;
  ThreadTeam& team_;
  const cpu::InstructionSet& instructions_;
  Rectangle visible_;                 ///< The part of the input that the picture covers.
  std::array<ResizeAxis, 3> axes_{};  ///< By component, what its columns were made for.
  std::array<Columns, 3> columns_;
  std::vector<std::vector<std::uint8_t>> planes_;  ///< For each thread, a row of each component.
};

/// The frame at this size, as pixels of three bytes with no gaps.
std::vector<std::uint8_t> pack_pixels(const Frame& frame, int width, int height, ColorOrder color);

/// The pixels as the ONNX model takes them, in an array whose memory is reused.
void normalize_pixels(const Preprocessing& steps, const Port& input, const std::uint8_t* pixels,
                      Array& array);

}  // namespace npu
