// npuinfer's output=picture, in which the model's output replaces the frame's pixels.
#pragma once

#include "gst/base/video_frame.h"
#include "runtime/heads/results.h"
#include "runtime/preprocess/orientation.h"

namespace npu::gst {

/// Throws unless the model's result is a picture.
void require_picture_output(const Model& model);

/// Writes the output into `frame`, which is mapped for writing, undoing the model's normalisation,
/// resizing and turning. `stored` is the frame as the model read it.
void write_picture(const Results& results, const Frame& stored, const Orientation& orientation,
                   const MappedFrame& frame);

}  // namespace npu::gst
