// What the ONNX model itself would have given.
#pragma once

#include <optional>

#include "runtime/heads/results.h"

namespace npu {

/// All outputs of the ONNX model by name, with their own shapes and types.
NamedArrays model_outputs(const Results& results);

/// The size and the layout of the model's result if that is a picture: a map of depth,
/// foreground or text, or else its one output where that has the input's layout and channels. Its
/// mean and deviation turn the output's values into pixels.
std::optional<Preprocessing> find_output_picture(const Model& model);

struct OutputPicture {
  Preprocessing layout;
  Array values;  ///< Of float32.

  [[nodiscard]] float pixel(std::int64_t index, int channel) const {
    const std::int64_t count = std::int64_t{layout.width} * layout.height;
    return values.as<float>()[layout.channels_last ? index * layout.channels() + channel
                                                   : channel * count + index] *
               layout.deviation[channel] +
           layout.mean[channel];
  }
};

/// A depth map goes from black at its least value to white at its largest. Throws unless the
/// model's result is a picture.
OutputPicture read_output_picture(const Results& results);

}  // namespace npu
