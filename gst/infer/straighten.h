// A line of text that lies aslant, cut out level for the model that reads it.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/detections/annotation.h"

namespace npu::gst {

/// The part of `frame` inside four corners, as an RGB picture in `pixels`. The corners are in the
/// frame's square pixels. The top of the result is the side that is highest and most nearly level.
Frame straighten(const Frame& frame, Polygon corners, std::vector<std::uint8_t>& pixels);

}  // namespace npu::gst
