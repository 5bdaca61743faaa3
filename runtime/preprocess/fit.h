#pragma once

#include "runtime/format/model.h"
#include "runtime/preprocess/frame.h"

namespace npu {

/// Where a picture lies in the model's input.
struct Fit {
  int source_width = 0;
  int source_height = 0;
  Rectangle placed;    ///< It sticks out of the input where the picture is cropped.
  double scale_x = 1;  ///< Input pixels for a pixel of the picture.
  double scale_y = 1;
};

/// Throws for a picture that is empty, or past the limit. `name` stands for it in the error.
void check_picture_size(int width, int height, std::string_view name);

Fit fit_picture(const Preprocessing& steps, int width, int height);

/// What the picture covers of the model's input.
Rectangle visible_part(const Preprocessing& steps, const Fit& fit);

}  // namespace npu
