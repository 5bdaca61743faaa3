// npuexport's location: a file, or the address of an MQTT topic, which may hold a password.
#pragma once

#include <optional>
#include <string>

namespace npu::gst {

struct MqttAddress {
  std::string host;
  int port = 1883;
  std::string topic;
  std::optional<std::string> user;
  std::optional<std::string> password;
  bool uses_tls = false;
  std::string ca_file{};  ///< Empty for the system's authorities.
  std::string certificate_file{};
  std::string key_file{};
  std::string status_topic{};  ///< Empty for no last will.
};

/// Is empty for a file's path. Throws for an address of another kind, without repeating it.
std::optional<MqttAddress> parse_location(const std::string& location);

}  // namespace npu::gst
