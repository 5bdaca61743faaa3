#include "gst/export/mqtt_settings.h"

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

/// The address's own password comes first, then password-file's, then the environment's.
std::optional<std::string> find_password(const MqttAddress& address, const Properties& properties) {
  if (address.password) return address.password;
  if (const std::string path = properties.text("password-file"); !path.empty()) {
    const std::string text = read_text(path, "password file");
    return text.substr(0, text.find_first_of("\r\n"));
  }
  const gchar* variable = g_getenv("NPU_MQTT_PASSWORD");
  return variable == nullptr ? std::nullopt : std::optional<std::string>(variable);
}

std::string find_pem_file(const Properties& properties, const char* property, bool uses_tls) {
  std::string path = properties.text(property);
  if (path.empty()) return path;
  if (!uses_tls) {
    throw Error(fmt::format("{} is set, but location would not use TLS", property),
                "Write mqtts://HOST/TOPIC.");
  }
  if (read_text(path, property).find("-----BEGIN ") == std::string::npos) {
    throw Error(fmt::format("the {} \"{}\" is not in the PEM format", property, path),
                "Convert it, as with `openssl x509 -inform der`.", Error::Kind::kBadContent);
  }
  return path;
}

}  // namespace

std::optional<MqttAddress> read_mqtt_settings(const Properties& properties) {
  std::optional<MqttAddress> address = parse_location(properties.text("location"));
  if (!address && properties.number("home-assistant") != 0)
    throw Error("home-assistant needs a broker", "Set location to mqtt://HOST/TOPIC.");
  if (!address) return address;
  address->password = find_password(*address, properties);
  address->ca_file = find_pem_file(properties, "ca-file", address->uses_tls);
  address->certificate_file = find_pem_file(properties, "certificate-file", address->uses_tls);
  address->key_file = find_pem_file(properties, "key-file", address->uses_tls);
  if (address->certificate_file.empty() != address->key_file.empty())
    throw Error("only one of certificate-file and key-file is set", "Set both, or neither.");
  if (properties.number("status") != 0) address->status_topic = address->topic + "/status";
  return address;
}

}  // namespace npu::gst
