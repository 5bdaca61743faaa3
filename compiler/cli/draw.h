#pragma once

#include <string>
#include <vector>

#include "compiler/data/image.h"
#include "runtime/drawing/painter.h"

namespace npu::cli {

/// Draws the boxes and their labels on the picture, as npuoverlay does.
void draw_annotations(Painter& painter, const std::vector<Annotation>& annotations, Image& image);

}  // namespace npu::cli
