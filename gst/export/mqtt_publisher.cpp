#include "gst/export/line_sink.h"

#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <list>
#include <ranges>
#include <utility>
#include <vector>

namespace npu::gst {
namespace {

constexpr std::size_t kMostUnacknowledged = 20;
/// A line during which the connection broke this often is taken for the cause.
constexpr int kMostAttempts = 3;
constexpr int kKeepAliveSeconds = 10;
constexpr std::chrono::milliseconds kPoll{10};
constexpr std::chrono::milliseconds kRetryPause{500};
constexpr std::chrono::seconds kLongestConnecting{3};

/// When it connects without waiting, libmosquitto tries only a host's first address.
std::vector<std::string> list_addresses(const std::string& host, std::string& failure) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &wanted, &found); status != 0) {
    failure = gai_strerror(status);
    return {};
  }
  std::vector<std::string> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> number{};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, number.data(), number.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0)
      addresses.emplace_back(number.data());
  }
  freeaddrinfo(found);
  return addresses;
}

class MqttConnection {
 public:
  MqttConnection(const MqttAddress& address, LineQueue& queue) : address_(address), queue_(queue) {}

  /// Publishes until the connection breaks, and returns why it did.
  std::string run(const std::string& host, int protocol, const std::stop_token& stop) {
    const std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client(
        mosquitto_new(nullptr, true, this), mosquitto_destroy);
    if (!client) return "there is no memory for a client";
    set_up(client.get(), protocol);
    const auto deadline = std::chrono::steady_clock::now() + kLongestConnecting;
    int status =
        mosquitto_connect_async(client.get(), host.c_str(), address_.port, kKeepAliveSeconds);
    while (status == MOSQ_ERR_SUCCESS && !stop.stop_requested()) {
      if (!was_accepted() && std::chrono::steady_clock::now() > deadline)
        return "it does not answer";
      std::optional<LineQueue::Line> line;
      if (was_accepted() && unacknowledged_.size() < kMostUnacknowledged)
        line = queue_.take(stop, {});
      status = line ? publish(client.get(), std::move(*line))
                    : mosquitto_loop(client.get(), static_cast<int>(kPoll.count()), 1);
    }
    if (status == MOSQ_ERR_SUCCESS) mosquitto_disconnect(client.get());
    const std::string reason =
        answer_ > 0 ? mosquitto_connack_string(*answer_) : mosquitto_strerror(status);
    was_turned_away_ =
        answer_ > 0 || (!answer_ && (status == MOSQ_ERR_CONN_LOST || status == MOSQ_ERR_PROTOCOL));
    return_unacknowledged();
    return reason;
  }

  [[nodiscard]] bool was_accepted() const { return answer_ == 0; }
  /// Whether a broker was there, and did not accept.
  [[nodiscard]] bool was_turned_away() const { return was_turned_away_; }

 private:
  void set_up(mosquitto* client, int protocol) const {
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, protocol);
    if (address_.user) {
      mosquitto_username_pw_set(client, address_.user->c_str(),
                                address_.password ? address_.password->c_str() : nullptr);
    }
    mosquitto_connect_callback_set(client, [](mosquitto* /*client*/, void* self, int refusal) {
      auto& connection = *static_cast<MqttConnection*>(self);
      connection.answer_ = refusal;
      if (refusal == 0) connection.queue_.note_presence();
    });
    mosquitto_publish_v5_callback_set(client, [](mosquitto* /*client*/, void* self, int id,
                                                 int reason,
                                                 const mosquitto_property* /*properties*/) {
      auto& connection = *static_cast<MqttConnection*>(self);
      if (connection.unacknowledged_.remove_if([&](const auto& each) { return each.first == id; }) >
          0)
        connection.settle(reason < MQTT_RC_UNSPECIFIED ? nullptr : mosquitto_reason_string(reason));
    });
  }

  int publish(mosquitto* client, LineQueue::Line line) {
    int id = 0;
    const int status =
        mosquitto_publish(client, &id, address_.topic.c_str(), static_cast<int>(line.text.size()),
                          line.text.data(), 1, false);
    if (std::ranges::count(
            std::array{MOSQ_ERR_OVERSIZE_PACKET, MOSQ_ERR_PAYLOAD_SIZE, MOSQ_ERR_INVAL,
                       MOSQ_ERR_QOS_NOT_SUPPORTED, MOSQ_ERR_MALFORMED_UTF8},
            status) > 0) {
      settle(mosquitto_strerror(status));
      return MOSQ_ERR_SUCCESS;
    }
    unacknowledged_.emplace_back(id, std::move(line));
    return status;
  }

  /// `refusal` is null for a line that the broker has taken.
  void settle(const char* refusal) {
    if (!std::exchange(is_refusing_, refusal != nullptr) && refusal != nullptr) {
      queue_.warn(
          {fmt::format("the MQTT broker at {}:{} refuses lines ({})", address_.host, address_.port,
                       refusal),
           "Check that its rules let this user publish to the topic, and messages of this size.",
           Error::Kind::kWrite});
    }
    queue_.settle(refusal == nullptr);
  }

  /// Lines without an acknowledgement are sent again, so a subscriber may get one twice.
  void return_unacknowledged() {
    if (!unacknowledged_.empty() && ++unacknowledged_.front().second.attempts == kMostAttempts) {
      unacknowledged_.pop_front();
      settle("it closes the connection");
    }
    for (auto& [id, line] : std::views::reverse(unacknowledged_)) queue_.put_back(std::move(line));
  }

  const MqttAddress& address_;
  LineQueue& queue_;
  std::optional<int> answer_;  ///< The broker's CONNACK code. 0 accepts the connection.
  bool was_turned_away_ = false;
  bool is_refusing_ = false;
  std::list<std::pair<int, LineQueue::Line>> unacknowledged_;  ///< With their message ids.
};

/// Tries each address of the host, and returns why the last connection ended.
std::string connect_and_publish(const MqttAddress& address, LineQueue& queue,
                                const std::stop_token& stop) {
  std::string reason;
  bool has_answer = false;
  for (const std::string& host : list_addresses(address.host, reason)) {
    // Only version 5 tells of a line that is refused, but not every broker speaks it.
    for (const int protocol : {MQTT_PROTOCOL_V5, MQTT_PROTOCOL_V311}) {
      MqttConnection connection(address, queue);
      const std::string ending = connection.run(host, protocol, stop);
      if (connection.was_accepted() || stop.stop_requested()) return ending;
      if (connection.was_turned_away() || !has_answer) reason = ending;
      if (!connection.was_turned_away()) break;
      has_answer = true;
    }
  }
  return reason;
}

}  // namespace

void publish_lines(const MqttAddress& address, LineQueue& queue, const std::stop_token& stop) {
  static std::once_flag once;
  std::call_once(once, mosquitto_lib_init);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (true) {
    const std::string reason = connect_and_publish(address, queue, stop);
    if (stop.stop_requested()) return;
    queue.note_absence(
        {fmt::format("the MQTT broker at {}:{} is away ({})", address.host, address.port, reason),
         "The video goes on, and npuexport keeps trying. Its stats count the lines that are "
         "dropped.",
         Error::Kind::kOpenWrite});
    std::condition_variable_any().wait_for(lock, stop, kRetryPause, [] { return false; });
  }
}

}  // namespace npu::gst
