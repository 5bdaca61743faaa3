#include "gst/export/location.h"

#include <glib.h>

#include <memory>

#include "runtime/support/error.h"

namespace npu::gst {

std::optional<MqttAddress> parse_location(const std::string& location) {
  const std::string scheme =
      g_uri_peek_scheme(location.c_str()) == nullptr ? "" : g_uri_peek_scheme(location.c_str());
  if (!scheme.starts_with("mqtt") && location.find("://") == std::string::npos) return std::nullopt;
  const std::unique_ptr<GUri, void (*)(GUri*)> uri(
      g_uri_parse(location.c_str(), G_URI_FLAGS_HAS_PASSWORD, nullptr), g_uri_unref);
  const auto part = [&](const gchar* (*get)(GUri*)) {
    const gchar* text = uri ? get(uri.get()) : nullptr;
    return text == nullptr ? std::nullopt : std::optional<std::string>(text);
  };
  MqttAddress address{.host = part(g_uri_get_host).value_or(""),
                      .topic = part(g_uri_get_path).value_or("").erase(0, 1),
                      .user = part(g_uri_get_user),
                      .password = part(g_uri_get_password)};
  // An @ or a / in a password would make the rest of it a part of the host or of the port.
  const bool is_misread = address.host.find('@') != std::string::npos ||
                          (uri && g_uri_get_port(uri.get()) >= 0 && !address.user &&
                           location.find('@') != std::string::npos);
  address.uses_tls = scheme == "mqtts";
  if ((scheme != "mqtt" && !address.uses_tls) || address.host.empty() || address.topic.empty() ||
      is_misread || address.topic.find_first_of("+#") != std::string::npos ||
      part(g_uri_get_query) || part(g_uri_get_fragment)) {
    throw Error("location is not the address of an MQTT topic",
                "Write mqtt://[USER:PASSWORD@]HOST[:PORT]/TOPIC, with no + or # in the topic, and "
                "%40 for any other @. For TLS, write mqtts://.");
  }
  if (address.uses_tls) address.port = 8883;
  if (g_uri_get_port(uri.get()) > 0) address.port = g_uri_get_port(uri.get());
  return address;
}

}  // namespace npu::gst
