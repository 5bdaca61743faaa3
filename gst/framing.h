#pragma once

#include "gst/inference.h"
#include "gst/properties.h"

namespace npu::gst {

/// Which parts of a frame npuinfer's model sees: the whole, tiles too, or the boxes of an earlier
/// one.
class Framing {
 public:
  explicit Framing(const Properties& properties);

  [[nodiscard]] bool is_whole() const { return !is_on_boxes_ && columns_ * rows_ == 1; }

  /// Its parts have no results yet.
  [[nodiscard]] Inference plan(GstBuffer* buffer, const Rectangle& picture) const;

 private:
  bool is_on_boxes_;
  std::vector<std::string> classes_;
  int columns_ = 1;
  int rows_ = 1;
};

}  // namespace npu::gst
