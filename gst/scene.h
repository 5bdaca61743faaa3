// A frame's boxes, as the elements after npunms read and write them.
#pragma once

#include <gst/video/video.h>

#include <vector>

#include "runtime/detections/annotation.h"

namespace npu::gst {

/// In the pixels of the visible picture.
struct Scene {
  /// One for each region of interest, whoever added it. Ours keep their fractions of a pixel unless
  /// something has moved them.
  std::vector<Annotation> boxes;
  std::vector<Detection> weak;  ///< Below their threshold, and only for nputrack.
  bool is_decoded = false;      ///< Whether one of our elements has written it.
  bool is_inferred = false;
  std::optional<std::uint64_t> source_pts;  ///< Of the earlier frame that the boxes are from.
};

/// Throws for a frame with tensors that nothing has decoded, which would pass for an empty scene.
void require_decoded(GstBuffer* buffer, const char* element);

/// The buffer must be writable: regions that share an id get their own.
Scene read_scene(GstBuffer* buffer, const Rectangle& picture);

/// Brings the regions of interest and the analytics meta into line with it. A box with no id is
/// new.
void write_scene(GstElement* element, GstBuffer* buffer, Scene scene, const Rectangle& picture);

}  // namespace npu::gst
