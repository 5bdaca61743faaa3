#pragma once

#include "gst/base/properties.h"
#include "gst/export/location.h"

namespace npu::gst {

/// The broker that npuexport's properties name, with its password, certificates and status topic.
/// Empty where they name none. Throws where they contradict each other, or a file cannot be read.
std::optional<MqttAddress> read_mqtt_settings(const Properties& properties);

}  // namespace npu::gst
