#pragma once

#include "gst/inference.h"
#include "gst/properties.h"
#include "runtime/tracking/sightings.h"

namespace npu::gst {

/// Which parts of a frame npuinfer's model sees: the whole, tiles too, or the boxes of an earlier
/// one.
class Framing {
 public:
  explicit Framing(const Properties& properties);

  [[nodiscard]] bool is_whole() const { return !is_on_boxes_ && columns_ * rows_ == 1; }

  /// For every frame in turn. Its parts have no results yet.
  Inference plan(GstBuffer* buffer, const Rectangle& picture, const Display& display);

  /// No object of the frames before is taken for one of those to come.
  void forget_objects() { sightings_.reset(); }

 private:
  bool is_on_boxes_;
  std::vector<std::string> classes_;
  int columns_ = 1;
  int rows_ = 1;
  Sightings sightings_;
};

/// Gives the parts of an earlier frame's result the boxes that their objects have `now`, and drops
/// those whose objects have gone.
void hand_over(Inference& late, const Inference& now);

}  // namespace npu::gst
