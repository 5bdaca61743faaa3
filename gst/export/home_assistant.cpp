#include "gst/export/home_assistant.h"

#include <glib.h>

#include "runtime/support/json.h"

namespace npu::gst {
namespace {

/// An id may hold only letters, digits, _ and -. Different names give different ids.
std::string to_id(const std::string& name) {
  std::string id;
  for (const char letter : name) {
    id += g_ascii_isalnum(letter) ? std::string(1, letter)
                                  : fmt::format("_{:02x}", static_cast<unsigned char>(letter));
  }
  return id;
}

}  // namespace

LineQueue::States describe_for_home_assistant(const MqttAddress& address, const std::string& device,
                                              const std::vector<Boundary>& boundaries,
                                              bool is_camera_online) {
  const std::string node = "npu-" + to_id(address.topic);
  LineQueue::States states;
  const auto add = [&](const char* component, const std::string& id, const std::string& name,
                       const std::string& value, Json config) {
    const std::string topic = fmt::format("{}/{}", address.topic, id);
    states[topic] = value;
    config.update({{"name", name},
                   {"unique_id", fmt::format("{}-{}", node, id)},
                   {"state_topic", topic},
                   {"device", {{"identifiers", Json::array({node})}, {"name", device}}}});
    if (!address.status_topic.empty()) config["availability_topic"] = address.status_topic;
    states[fmt::format("homeassistant/{}/{}/{}/config", component, node, id)] = to_text(config);
  };
  add("binary_sensor", "camera", "camera", is_camera_online ? "ON" : "OFF",
      {{"device_class", "connectivity"}});
  for (const Boundary& each : boundaries) {
    const auto add_count = [&](const char* what, std::int64_t count, const char* kind) {
      add("sensor", fmt::format("{}-{}", to_id(each.name), what),
          fmt::format("{} {}", each.name, what), std::to_string(count), {{"state_class", kind}});
    };
    if (each.is_line()) {
      add_count("left", each.left, "total_increasing");
      add_count("right", each.right, "total_increasing");
      continue;
    }
    add_count("inside", each.inside, "measurement");
    add("binary_sensor", to_id(each.name) + "-occupied", each.name + " occupied",
        each.inside > 0 ? "ON" : "OFF", {{"device_class", "occupancy"}});
  }
  return states;
}

}  // namespace npu::gst
