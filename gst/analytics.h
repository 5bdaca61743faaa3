// GStreamer's own metadata for analytics (since 1.24) and tensors (since 1.26). In a build for an
// older version, these do nothing.
#pragma once

#include <gst/gst.h>

#include <map>

#include "runtime/detections/annotation.h"
#include "runtime/heads/results.h"

namespace npu::gst {

/// What a buffer's analytics meta already says of a box, since nothing in it can be changed.
struct AnalyticsEntry {
  guint id = 0;
  bool has_track = false;
  std::size_t attributes = 0;
};
using AnalyticsLedger = std::map<int, AnalyticsEntry>;

/// With no boxes it adds an empty meta.
void add_analytics(GstBuffer* buffer, const std::vector<Annotation>& boxes,
                   AnalyticsLedger& ledger);

/// Attaches the model's outputs, which must be whole. A YOLOv8's has the id and the pixels that the
/// stock decoder takes, which are the frame's stored ones.
void add_tensors(GstBuffer* buffer, const Results& results, const UprightMapping& frame);

/// Fills in the `tensors` field of caps, where the model has what a stock decoder takes.
void announce_tensors(const Model& model, GstStructure* caps);

}  // namespace npu::gst
