// GStreamer tells a meta only the sizes before and after a scaler, and not of its borders.
#pragma once

#include <gst/video/video.h>

#include "runtime/preprocess/frame.h"

namespace npu::gst {

/// Refers to an element without keeping it alive.
class WeakElement {
 public:
  explicit WeakElement(GstElement* element) { g_weak_ref_init(&reference_, element); }
  ~WeakElement() { g_weak_ref_clear(&reference_); }
  WeakElement(const WeakElement&) = delete;
  WeakElement& operator=(const WeakElement&) = delete;

  /// A new reference, or null.
  GstElement* get() { return static_cast<GstElement*>(g_weak_ref_get(&reference_)); }

 private:
  GWeakRef reference_{};
};

/// Where the picture lies in a scaler's output. The scaler is looked for in the pipeline of
/// `neighbour`; one that is not found is taken to add borders, as videoscale does by default.
Rectangle find_scaled_picture(const GstVideoMetaTransform& scaling, WeakElement& neighbour);

}  // namespace npu::gst
