// Boxes and labels as small pictures, for npuoverlay and `npu run --draw` to blend in.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/detections/detection.h"
#include "runtime/preprocess/frame.h"

namespace npu {

struct Sprite {
  int width = 0;
  int height = 0;
  std::vector<std::uint32_t> pixels;  ///< 0xAARRGGBB, and wholly opaque.
  bool is_plain = false;              ///< Whether all pixels are the same.
};

/// A sprite, and its top left corner in the frame. It may stick out.
struct Stamp {
  int x = 0;
  int y = 0;
  std::shared_ptr<const Sprite> sprite;
};

struct Annotation {
  Detection detection;  ///< A negative score is not shown.
  std::string label;
};

/// As 0xAARRGGBB. Neighbouring classes are far apart in hue.
std::uint32_t class_color(int class_id);

class Painter {
 public:
  Painter();
  ~Painter();
  Painter(const Painter&) = delete;
  Painter& operator=(const Painter&) = delete;

  /// In the order in which to blend them: all boxes, then the captions with the best one last.
  /// `picture` is the visible part of the frame, and the boxes count from its corner.
  std::vector<Stamp> paint(const std::vector<Annotation>& annotations, const Rectangle& picture);

 private:
  class Typesetter;
  std::unique_ptr<Typesetter> typesetter_;
};

}  // namespace npu
