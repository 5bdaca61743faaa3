// Pictures as a camera might also have taken them. All arrays are as the ONNX model takes them.
#pragma once

#include "runtime/format/model.h"

namespace npu {

/// A range of pixel values, before normalisation.
struct PixelRange {
  float low = 0;
  float high = 0;
};

struct PixelSurvey {
  PixelRange range;
  bool are_whole = true;
};

PixelSurvey survey_pixels(const Array& picture, const Preprocessing& steps);

/// Takes pixels of 0 to 255 to `levels`.
void stretch_pixels(Array& picture, const Preprocessing& steps, const PixelRange& levels);

/// A part of the picture, enlarged, perhaps mirrored, and with its contrast spread over `levels`.
/// Raw frames keep their geometry, which may be a colour filter's.
Array augment_picture(const Array& picture, const Preprocessing& steps, const PixelRange& levels,
                      int seed);

/// The picture's 8-bit pixels, channels last, with the noise of a good camera. It may be smudged
/// first, which takes its small and faint things away.
std::vector<std::uint8_t> add_sensor_noise(const Array& picture, const Preprocessing& steps,
                                           bool smudges, int seed);

}  // namespace npu
