// What an element can find out about those before it.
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

/// On all branches, the nearest first.
std::vector<UpstreamPad> list_upstream(GstElement* element);

/// Whether an element's frames come from a live source. It is asked on the streaming thread.
class Liveness {
 public:
  /// What the latency query says. While that fails, as it does for a camera without a fixed frame
  /// rate, the sources themselves are looked at.
  bool is_live(GstElement* element);
  void forget() { answer_.reset(); }

 private:
  std::optional<bool> answer_;
};

/// Follows the image-orientation tag of an element's stream.
class OrientationTag {
 public:
  void observe(GstEvent* event);

  /// What is left to do to bring the element's frames upright.
  Orientation remaining(GstElement* element);

 private:
  std::string stream_;
  std::optional<Orientation> of_stream_;
  std::optional<Orientation> of_file_;
  std::optional<Orientation> remaining_;  ///< Found at the first frame after each tag.
};

}  // namespace npu::gst
