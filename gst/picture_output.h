// For a model whose output is a picture, which then takes the frame's place.
#pragma once

#include "gst/video_frame.h"
#include "runtime/heads/results.h"
#include "runtime/preprocess/orientation.h"

namespace npu::gst {

/// Throws unless the model's one output has the layout and the channels of its input.
void require_picture_output(const Model& model);

/// Undoes the model's normalisation, resizing and turning, into a frame that is mapped for writing.
/// `stored` is what was read of it.
void write_picture(const Results& results, const Frame& stored, const Orientation& orientation,
                   const MappedFrame& frame);

}  // namespace npu::gst
