// Home Assistant's MQTT discovery: retained messages that describe sensors, and that hold their
// values.
#pragma once

#include "gst/export/line_queue.h"
#include "gst/export/location.h"
#include "runtime/detections/event.h"

namespace npu::gst {

/// A sensor for each direction of each line, two for each zone, and one for the camera. `device` is
/// the name that they are shown under.
LineQueue::States describe_for_home_assistant(const MqttAddress& address, const std::string& device,
                                              const std::vector<Boundary>& boundaries,
                                              bool is_camera_online);

}  // namespace npu::gst
