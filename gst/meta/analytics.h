// GStreamer's own metadata for analytics (since 1.24) and tensors (since 1.26). In a build for an
// older version, these do nothing.
#pragma once

#include <gst/gst.h>

#include <map>

#include "runtime/detections/annotation.h"
#include "runtime/heads/results.h"

namespace npu::gst {

/// What a buffer's analytics meta already holds for a box. That meta can only be appended to.
struct AnalyticsEntry {
  guint id = 0;
  bool has_track = false;
  std::size_t attributes = 0;
};
using AnalyticsEntries = std::map<int, AnalyticsEntry>;

/// Appends what `entries` does not list yet. With no boxes it adds an empty meta.
void add_analytics(GstBuffer* buffer, const std::vector<Annotation>& boxes,
                   AnalyticsEntries& entries);

/// Attaches the model's outputs, which must be complete. A YOLOv8's output gets the tensor id that
/// GStreamer's own decoder takes, and boxes in the frame's stored pixels, as that expects.
void add_tensors(GstBuffer* buffer, const Results& results, const UprightMapping& frame);

/// Fills in the `tensors` field of caps, if GStreamer's own decoder can read the model's output.
void announce_tensors(const Model& model, GstStructure* caps);

}  // namespace npu::gst
