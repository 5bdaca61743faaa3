#pragma once

#include <gst/gst.h>

#include "runtime/detections/event.h"

namespace npu::gst {

/// Posts an npu-event message with the fields that the event has in JSON.
void post_event(GstElement* element, const VideoEvent& event);

}  // namespace npu::gst
