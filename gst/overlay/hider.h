// Decides what of a frame must be covered, so that no object of some classes can be recognised.
#pragma once

#include <map>

#include "gst/meta/frame_detections.h"
#include "runtime/drawing/sprite.h"

namespace npu::gst {

/// Boxes that score above this are covered, whatever npunms's threshold is.
inline constexpr double kHiddenScore = 0.05;

/// A cover is plain grey. A face can be recovered from a blur, or from large pixels.
inline constexpr std::uint8_t kCoverLevel = 128;

/// It fails closed: where it does not know that an area is clear, it covers it.
class Hider {
 public:
  /// Is called for each frame, with labels or numbers. The boxes are in the picture's stored
  /// pixels, as the detections are. The time is in seconds.
  std::vector<Box> cover(const std::vector<std::string>& classes, const FrameDetections& detections,
                         const Rectangle& picture, const Display& display, double now);

  void forget() { classes_.clear(); }

 private:
  struct Sighting {
    Box box;  ///< Upright.
    double time;
    std::optional<double> missed_since{};  ///< The time of the first result that lacks it.
  };
  /// What is known of one of the classes.
  struct Knowledge {
    std::optional<double> time;  ///< Of the frame that the last result is from.
    std::vector<Sighting> sightings;
  };

  static void learn(Knowledge& known, const std::vector<Box>& boxes, double time);

  std::map<std::string, Knowledge> classes_;
  Rectangle picture_;
  Display display_;
};

/// Grey sprites that cover the boxes of a picture, in the pixels of its frame.
std::vector<PlacedSprite> paint_covers(const std::vector<Box>& boxes, const Rectangle& picture);

}  // namespace npu::gst
