// Pictures of text whose words and places are known, for models that find or read it.
#pragma once

#include <string>
#include <vector>

#include "media/image.h"
#include "runtime/detections/detection.h"

namespace npu {

struct WrittenPicture {
  struct Line {
    std::string text;
    Box box;
  };
  Image image;
  std::vector<Line> lines;
};

/// One line that fills a picture of this height, and that is at most this wide.
WrittenPicture write_line(int width, int height, int seed);

/// Some signs, one below the other, in front of a picture.
WrittenPicture write_signs(Image background, int seed);

}  // namespace npu
