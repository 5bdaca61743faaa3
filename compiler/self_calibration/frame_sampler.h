#pragma once

#include <memory>
#include <vector>

#include "media/image.h"

namespace npu {

/// A few pixels of a frame, which tell one scene from another.
class Thumbnail {
 public:
  explicit Thumbnail(const Frame& frame) : pixels_(to_image(frame, 16, 12).pixels) {}

  /// The mean difference, in grey levels.
  [[nodiscard]] double distance(const Thumbnail& other) const;

 private:
  std::vector<std::uint8_t> pixels_;
};

using SharedImage = std::shared_ptr<const Image>;

/// A copy with the frame's shape, and no more pixels than a model of these `steps` can use.
SharedImage copy_for_model(const Frame& frame, const Preprocessing& steps);

/// Keeps, in memory, those of the frames that it is offered which are least like each other.
class FrameSampler {
 public:
  static constexpr std::size_t kMostFrames = 32;

  void offer(const Frame& frame, const Preprocessing& steps);
  /// How many were offered since the last take().
  [[nodiscard]] int offered() const { return offered_; }

  /// Half of them also stay, so that the next calibration covers this scene too.
  std::vector<SharedImage> take();

 private:
  struct Kept {
    Thumbnail thumbnail;
    SharedImage image;
  };

  void thin_to(std::size_t count);

  std::vector<Kept> kept_;
  int offered_ = 0;
};

}  // namespace npu
