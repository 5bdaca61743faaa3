#pragma once

#include "gst/export/line_queue.h"
#include "gst/export/location.h"

namespace npu::gst {

/// Publishes the queue's lines with QoS 1 until it is stopped, and connects again whenever it must.
void publish_lines(const MqttAddress& address, LineQueue& queue, const std::stop_token& stop);

}  // namespace npu::gst
