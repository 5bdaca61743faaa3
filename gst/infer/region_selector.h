#pragma once

#include "gst/base/properties.h"
#include "gst/meta/inference.h"
#include "runtime/tracking/iou_tracker.h"

namespace npu::gst {

/// Chooses the regions that npuinfer runs on: the whole frame, its tiles, or upstream's boxes.
class RegionSelector {
 public:
  explicit RegionSelector(const Properties& properties);

  [[nodiscard]] bool is_on_boxes() const { return is_on_boxes_; }
  [[nodiscard]] bool is_whole() const { return !is_on_boxes_ && columns_ * rows_ == 1; }

  /// Lists a frame's regions, as parts without results yet. Call it for every frame, in order.
  Inference plan(GstBuffer* buffer, const Rectangle& picture, const Display& display);

  /// Keeps the objects of earlier frames from being matched with those of later ones.
  void forget_objects() { iou_tracker_.reset(); }

 private:
  bool is_on_boxes_;
  std::vector<std::string> classes_;
  int columns_ = 1;
  int rows_ = 1;
  IouTracker iou_tracker_;
};

/// Attaches each part of an earlier frame's result to the box that its object has `now`, and drops
/// the parts whose objects have gone.
void attach_late_result(Inference& late, const Inference& now);

}  // namespace npu::gst
