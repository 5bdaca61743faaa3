// What an element can find out about the elements upstream of it.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/preprocess/orientation.h"

namespace npu::gst {

struct Unref {
  void operator()(gpointer object) const { gst_object_unref(object); }
};
template <typename Object>
using Ref = std::unique_ptr<Object, Unref>;

/// A source pad that the element's buffers have passed.
struct UpstreamPad {
  Ref<GstPad> pad;
  Ref<GstElement> element;  ///< Null for the inner side of a bin's pad.
};

/// The upstream source pads on all branches, the nearest first.
std::vector<UpstreamPad> list_upstream(GstElement* element);

/// The pipeline that an element is in, or the element itself.
Ref<GstObject> find_top(GstElement* element);

/// Whether an element's frames come from a live source. Use it on the streaming thread only.
class Liveness {
 public:
  /// Caches the latency query's answer. While that query fails, as it does for a camera without a
  /// fixed frame rate, the source elements are inspected instead.
  bool is_live(GstElement* element);
  void forget() { answer_.reset(); }

 private:
  std::optional<bool> answer_;
};

/// Follows the image-orientation tag of an element's stream.
class OrientationTag {
 public:
  void observe(GstEvent* event);

  /// The rotation and flip still needed to bring the element's frames upright.
  Orientation remaining(GstElement* element);

 private:
  std::string stream_;
  std::optional<Orientation> of_stream_;
  std::optional<Orientation> of_file_;
  std::optional<Orientation> remaining_;  ///< Found at the first frame after each tag.
};

}  // namespace npu::gst
