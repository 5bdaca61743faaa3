// A frame's boxes, as the elements after npunms read and write them.
#pragma once

#include <gst/video/video.h>

#include <vector>

#include "runtime/detections/annotation.h"

namespace npu::gst {

/// A frame's boxes, in the pixels of the visible picture.
struct FrameDetections {
  /// One for each region of interest, whichever element added it. Boxes from our elements keep
  /// their fractions of a pixel unless another element has moved them.
  std::vector<Annotation> boxes;
  std::vector<Detection> weak;  ///< Boxes below their score threshold, only for nputrack.
  bool is_decoded = false;      ///< Whether one of our elements has written the detections.
  bool is_inferred = false;
  std::optional<std::uint64_t> source_pts;  ///< Set where the boxes are from an earlier frame.
};

/// Throws for a frame whose tensors nothing has decoded, which would pass for one without boxes.
void require_decoded(GstBuffer* buffer, const char* element);

/// The visible picture, for a reader that has no caps.
Rectangle picture_of_detections(GstBuffer* buffer);

/// The buffer must be writable, since regions that share an id are given unique ones.
FrameDetections read_detections(GstBuffer* buffer, const Rectangle& picture);

/// Updates the regions of interest and the analytics meta. A box without an id is new.
void write_detections(GstElement* element, GstBuffer* buffer, FrameDetections detections,
                      const Rectangle& picture);

}  // namespace npu::gst
