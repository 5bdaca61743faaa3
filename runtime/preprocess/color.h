#pragma once

#include <cstdint>

#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu {

/// Turns `count` samples of each of the frame's components, which lie one after the other in
/// `planes`, into pixels of the model's colour order. It overwrites the planes.
void convert_colors(const Frame& frame, ColorOrder order, std::uint8_t* planes, int count,
                    std::uint8_t* pixels);

}  // namespace npu
