// The metadata that passes between our elements.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <vector>

#include "runtime/drawing/painter.h"
#include "runtime/session/results.h"

namespace npu::gst {

/// A box of one picture in the pixels of the same picture at another size.
Box rescaled(const Box& box, const Rectangle& from, const Rectangle& to);

/// Both kinds survive copying, converting and scaling. An element that crops or turns the picture
/// drops them, so that no box is ever in the wrong place.
void attach_results(GstBuffer* buffer, std::shared_ptr<const Results> results);
/// The last that were attached, or null.
std::shared_ptr<const Results> find_results(GstBuffer* buffer);

/// Adds a region of interest for each, and notes that the frame has been looked at.
void attach_detections(GstBuffer* buffer, const std::vector<Annotation>& annotations,
                       const Rectangle& picture);
[[nodiscard]] bool has_detections(GstBuffer* buffer);
/// Throws for a frame with tensors that nothing has decoded, which would pass for an empty scene.
void require_decoded(GstBuffer* buffer, const char* element);

/// The buffer's regions of interest, whoever added them. Ours keep their fractions of a pixel
/// unless something has moved them. One that states no class or score has −1.
std::vector<Annotation> read_detections(GstBuffer* buffer, const Rectangle& picture);

}  // namespace npu::gst
