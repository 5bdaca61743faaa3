// Annotations as small pictures, for npuoverlay and `npu run --draw` to blend in.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/detections/event.h"
#include "runtime/drawing/sprite.h"

namespace npu {

/// A class's colour as 0xAARRGGBB. Neighbouring classes are far apart in hue.
std::uint32_t class_color(int class_id);

struct Style {
  /// The parts of a caption.
  enum Part : std::uint8_t { kLabel = 1, kTrack = 2, kScore = 4, kAttributes = 8, kText = 16 };
  static constexpr unsigned kAllParts = 31;

  int line_width = 0;  ///< In pixels. 0 suits the picture's size.
  /// As Pango describes one, such as "Serif Bold 20". A size that is left out suits the picture.
  std::string font = "Sans";
  unsigned caption = kAllParts;
  bool colors_tracks =
      false;  ///< Whether a tracked box has its track's colour, and not its class's.
};

class Painter {
 public:
  Painter();
  ~Painter();
  Painter(const Painter&) = delete;
  Painter& operator=(const Painter&) = delete;

  /// Returns sprites in the order in which to blend them: masks, boxes, keypoints, then the
  /// captions with the best one last. Only the size of `picture` is used.
  std::vector<PlacedSprite> paint(const std::vector<Annotation>& annotations,
                                  const Rectangle& picture, const Style& style = {});
  /// Lines and zones, each with its name and its counts.
  std::vector<PlacedSprite> paint_boundaries(const std::vector<Boundary>& boundaries,
                                             const Rectangle& picture, const Style& style);

 private:
  class Typesetter;
  std::unique_ptr<Typesetter> typesetter_;
};

}  // namespace npu
