#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/devices/device.h"
#include "runtime/engine/preprocessor.h"

namespace npu {

namespace cpu {
struct VectorKernels;
}

/// Whether a model was compiled for all of the frame's bits. Other models get the top 8.
inline bool is_raw_frame(const Frame& frame, const Preprocessing& steps) {
  return frame.has_16_bits && steps.takes_deep_pixels();
}

/// Writes a raw frame as the ONNX model takes it, with nothing resized. The array's memory is
/// reused.
void normalize_raw_frame(const Preprocessing& steps, const Port& input, const Frame& frame,
                         Array& array);

/// Writes the inputs after the picture, which ask for its size or its scale.
void add_other_inputs(const Preprocessing& steps, const std::vector<Port>& inputs,
                      NamedArrays& values);

/// Brings frames to a model that takes pictures, by the shortest way that it allows.
class PictureInput {
 public:
  /// The model, the steps and the team must outlive this object.
  PictureInput(const Model& model, const Preprocessing& steps, ThreadTeam& team);

  /// The upload that feed() makes itself, straight from the pixels. May be null.
  [[nodiscard]] const Upload* direct_upload() const { return direct_; }

  /// Makes the direct upload or, where there is none, puts the input among the `values`.
  Fit feed(const Frame& frame, const Memory& memory, NamedArrays& values);

  /// Describes the frame for a device that preprocesses pictures. Empty where no device could.
  [[nodiscard]] std::optional<Picture> describe(const Frame& frame, const Memory& memory) const;

  [[nodiscard]] bool is_raw(const Frame& frame) const { return is_raw_frame(frame, steps_); }
  /// Writes the model's input to `values`, with nothing resized.
  Fit feed_raw(const Frame& frame, NamedArrays& values) const;

 private:
  const Preprocessing& steps_;
  const Port& port_;
  ThreadTeam& team_;
  Preprocessor preprocessor_;
  const cpu::VectorKernels* vectors_;
  const Upload* direct_;
  PixelValues quantized_{};
  /// The same, where vectors can look it up: in bytes, and alike for all channels.
  std::optional<std::array<std::uint8_t, 256>> byte_table_;
  /// Empty where a pixel is its own quantized value, and so is written straight to the tensor.
  std::vector<std::uint8_t> pixels_;
};

}  // namespace npu
