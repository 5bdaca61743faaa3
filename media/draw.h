#pragma once

#include <functional>
#include <vector>

#include "media/image.h"
#include "runtime/detections/annotation.h"

namespace npu {

/// Draws the boxes and their labels on the picture, as npuoverlay does.
using DrawAnnotations = std::function<void(const std::vector<Annotation>&, Image&)>;

DrawAnnotations make_drawing();

}  // namespace npu
