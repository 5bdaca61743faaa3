// Annotations as small pictures, for npuoverlay and `npu run --draw` to blend in.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/drawing/sprite.h"

namespace npu {

/// A class's colour as 0xAARRGGBB. Neighbouring classes are far apart in hue.
std::uint32_t class_color(int class_id);

class Painter {
 public:
  Painter();
  ~Painter();
  Painter(const Painter&) = delete;
  Painter& operator=(const Painter&) = delete;

  /// Returns sprites in the order in which to blend them: masks, boxes, keypoints, then the
  /// captions with the best one last. Only the size of `picture` is used.
  std::vector<PlacedSprite> paint(const std::vector<Annotation>& annotations,
                                  const Rectangle& picture);

 private:
  class Typesetter;
  std::unique_ptr<Typesetter> typesetter_;
};

}  // namespace npu
