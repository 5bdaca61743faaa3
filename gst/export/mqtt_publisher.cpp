#include "gst/export/line_sink.h"

#include <glib.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <algorithm>
#include <array>
#include <list>
#include <ranges>
#include <utility>

namespace npu::gst {
namespace {

constexpr std::size_t kMostUnacknowledged = 20;
/// A line during which the connection broke this often is taken for the cause.
constexpr int kMostAttempts = 3;
constexpr int kKeepAliveSeconds = 10;
/// For so long a broker remembers which events it has had, and so takes none twice.
constexpr std::uint32_t kSessionSeconds = 24 * 3600;
constexpr std::chrono::milliseconds kPoll{10};
constexpr std::chrono::milliseconds kRetryPause{500};
constexpr std::chrono::seconds kLongestConnecting{3};
constexpr std::string_view kOnlineStatus = "online";
constexpr std::string_view kOfflineStatus = "offline";

class SessionExpiry {
 public:
  explicit SessionExpiry(std::uint32_t seconds) {
    mosquitto_property_add_int32(&list_, MQTT_PROP_SESSION_EXPIRY_INTERVAL, seconds);
  }
  ~SessionExpiry() { mosquitto_property_free_all(&list_); }
  SessionExpiry(const SessionExpiry&) = delete;
  SessionExpiry& operator=(const SessionExpiry&) = delete;

  [[nodiscard]] const mosquitto_property* get() const { return list_; }

 private:
  mosquitto_property* list_ = nullptr;
};

class MqttPublisher {
 public:
  MqttPublisher(const MqttAddress& address, LineQueue& queue) : address_(address), queue_(queue) {}

  /// Publishes until the connection breaks, or cannot be made.
  void run(const std::stop_token& stop) {
    // Only version 5 tells of a line that is refused, but not every broker speaks it.
    if (!client_) protocol_ = MQTT_PROTOCOL_V5;
    std::string reason = run_connection(stop);
    if (was_turned_away_ && !client_ && !stop.stop_requested()) {
      protocol_ = MQTT_PROTOCOL_V311;
      const std::string second = run_connection(stop);
      if (answer_) reason = second;
    }
    if (!stop.stop_requested()) note_absence(reason);
  }

 private:
  /// Returns why it has ended.
  std::string run_connection(const std::stop_token& stop) {
    answer_.reset();
    tls_fault_.clear();
    const auto [status, reason] = connect();
    std::string ending = status == MOSQ_ERR_SUCCESS ? exchange(stop) : reason;
    if (status != MOSQ_ERR_SUCCESS) was_turned_away_ = false;
    if (answer_ == 0 && !unacknowledged_.empty() &&
        ++unacknowledged_.front().second.attempts == kMostAttempts) {
      unacknowledged_.pop_front();
      settle("it closes the connection");
      for (auto& [id, line] : std::views::reverse(unacknowledged_))
        queue_.put_back(std::move(line));
      unacknowledged_.clear();
    }
    // A client with lines on their way takes each up again where it was.
    if (unacknowledged_.empty()) client_.reset();
    if (answer_ > 0) {
      ending = *answer_ < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(*answer_)
                                              : mosquitto_reason_string(*answer_);
    }
    return tls_fault_.empty() ? ending : tls_fault_;
  }

  /// Only the call that blocks tries every address of a host, and it may block for minutes.
  std::pair<int, std::string> connect() {
    const bool is_new = !client_;
    if (const int status = is_new ? make_client() : MOSQ_ERR_SUCCESS; status != MOSQ_ERR_SUCCESS)
      return {status, mosquitto_strerror(status)};
    auto connecting = std::async(std::launch::async, [&] {
      const SessionExpiry expiry(kSessionSeconds);
      const int status =
          is_new ? mosquitto_connect_bind_v5(client_.get(), address_.host.c_str(), address_.port,
                                             kKeepAliveSeconds, nullptr,
                                             protocol_ == MQTT_PROTOCOL_V5 ? expiry.get() : nullptr)
                 : mosquitto_reconnect(client_.get());
      return std::pair<int, std::string>(status, mosquitto_strerror(status));
    });
    if (connecting.wait_for(kLongestConnecting) != std::future_status::ready)
      note_absence("it does not answer");
    return connecting.get();
  }

  std::string exchange(const std::stop_token& stop) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestConnecting;
    was_turned_away_ = false;
    bool is_greeted = false;
    int status = MOSQ_ERR_SUCCESS;
    while (status == MOSQ_ERR_SUCCESS && !stop.stop_requested()) {
      if (answer_ != 0 && (std::chrono::steady_clock::now() > deadline || !tls_fault_.empty()))
        return "it does not answer";
      if (answer_ == 0) publish_states(!std::exchange(is_greeted, true));
      std::optional<LineQueue::Line> line = answer_ == 0 ? take_line(stop) : std::nullopt;
      status = line ? publish(std::move(*line))
                    : mosquitto_loop(client_.get(), static_cast<int>(kPoll.count()), 1);
    }
    std::string reason = mosquitto_strerror(status);
    if (status == MOSQ_ERR_SUCCESS && answer_ == 0) say_goodbye();
    was_turned_away_ =
        answer_ > 0 || (!answer_ && (status == MOSQ_ERR_CONN_LOST || status == MOSQ_ERR_PROTOCOL));
    return reason;
  }

  int make_client() {
    client_.reset(mosquitto_new(id_.c_str(), false, this));
    if (!client_) return MOSQ_ERR_NOMEM;
    mosquitto* client = client_.get();
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, protocol_);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    if (address_.user) {
      mosquitto_username_pw_set(client, address_.user->c_str(),
                                address_.password ? address_.password->c_str() : nullptr);
    }
    if (!address_.status_topic.empty()) {
      mosquitto_will_set(client, address_.status_topic.c_str(),
                         static_cast<int>(kOfflineStatus.size()), kOfflineStatus.data(), 1, true);
    }
    listen(client);
    if (!address_.uses_tls) return MOSQ_ERR_SUCCESS;
    const auto or_none = [](const std::string& path) {
      return path.empty() ? nullptr : path.c_str();
    };
    const bool is_systems = address_.ca_file.empty();
    if (is_systems) mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    // It wants some place of authorities even beside the system's. Nobody is asked for a key's
    // passphrase.
    return mosquitto_tls_set(
        client, or_none(address_.ca_file), is_systems ? "/etc/ssl/certs" : nullptr,
        or_none(address_.certificate_file), or_none(address_.key_file),
        [](char* /*text*/, int /*size*/, int /*mode*/, void* /*client*/) { return 0; });
  }

  static void listen(mosquitto* client) {
    mosquitto_connect_callback_set(client, [](mosquitto* /*client*/, void* self, int refusal) {
      auto& publisher = *static_cast<MqttPublisher*>(self);
      publisher.answer_ = refusal;
      if (refusal == 0) publisher.queue_.note_presence();
    });
    mosquitto_publish_v5_callback_set(client, [](mosquitto* /*client*/, void* self, int id,
                                                 int reason,
                                                 const mosquitto_property* /*properties*/) {
      auto& publisher = *static_cast<MqttPublisher*>(self);
      // A broker that has lost its session no longer knows an event that it had taken.
      const bool is_taken = reason < MQTT_RC_UNSPECIFIED || reason == MQTT_RC_PACKET_ID_NOT_FOUND;
      if (publisher.unacknowledged_.remove_if([&](const auto& each) { return each.first == id; }) >
          0)
        publisher.settle(is_taken ? nullptr : mosquitto_reason_string(reason));
    });
    // Only the log tells what is wrong with a certificate.
    mosquitto_log_callback_set(client,
                               [](mosquitto* /*client*/, void* self, int level, const char* text) {
                                 std::string& fault = static_cast<MqttPublisher*>(self)->tls_fault_;
                                 if (level == MOSQ_LOG_ERR && fault.empty()) fault = text;
                               });
  }

  /// A broker holds an event back until it is confirmed, so a line of the other kind would pass it.
  std::optional<LineQueue::Line> take_line(const std::stop_token& stop) {
    if (unacknowledged_.size() >= kMostUnacknowledged) return std::nullopt;
    std::optional<LineQueue::Line> line = queue_.take(stop, {});
    if (!line || unacknowledged_.empty() ||
        unacknowledged_.back().second.has_events == line->has_events)
      return line;
    queue_.put_back(std::move(*line));
    return std::nullopt;
  }

  int publish(LineQueue::Line line) {
    int id = 0;
    const auto send = [&](int quality) {
      return mosquitto_publish(client_.get(), &id, address_.topic.c_str(),
                               static_cast<int>(line.text.size()), line.text.data(), quality,
                               false);
    };
    int status = send(line.has_events ? 2 : 1);
    if (status == MOSQ_ERR_QOS_NOT_SUPPORTED) status = send(1);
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

  /// It needs no acknowledgement, since each connection starts with all of them.
  void retain(const std::string& topic, std::string_view text) {
    mosquitto_publish(client_.get(), nullptr, topic.c_str(), static_cast<int>(text.size()),
                      text.data(), 0, true);
  }

  void publish_states(bool is_first) {
    if (is_first && !address_.status_topic.empty()) retain(address_.status_topic, kOnlineStatus);
    std::optional<LineQueue::States> fresh = queue_.take_states();
    if (!fresh && !is_first) return;
    const LineQueue::States earlier = states_;
    if (fresh) states_ = std::move(*fresh);
    for (const auto& [topic, text] : earlier) {
      if (!states_.contains(topic)) retain(topic, "");
    }
    for (const auto& [topic, text] : states_) {
      if (is_first || !earlier.contains(topic) || earlier.at(topic) != text) retain(topic, text);
    }
  }

  void say_goodbye() {
    publish_states(false);
    if (!address_.status_topic.empty()) retain(address_.status_topic, kOfflineStatus);
    const SessionExpiry expiry(0);
    mosquitto_disconnect_v5(client_.get(), 0,
                            protocol_ == MQTT_PROTOCOL_V5 ? expiry.get() : nullptr);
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

  void note_absence(const std::string& reason) {
    queue_.note_absence(
        {fmt::format("the MQTT broker at {}:{} is away ({})", address_.host, address_.port, reason),
         std::string(address_.uses_tls ? "Its certificate must name that host, and come from an "
                                         "authority in ca-file or of the system's. "
                                       : "") +
             "The video goes on, and npuexport keeps trying. Its stats count the lines that are "
             "dropped.",
         Error::Kind::kOpenWrite});
  }

  const MqttAddress& address_;
  LineQueue& queue_;
  std::string id_ = fmt::format("npu{:08x}{:08x}", g_random_int(), g_random_int());
  int protocol_ = MQTT_PROTOCOL_V5;
  std::optional<int> answer_;  ///< The broker's CONNACK code. 0 accepts the connection.
  std::string tls_fault_;
  bool was_turned_away_ = false;  ///< Whether a broker was there, and did not accept.
  bool is_refusing_ = false;
  std::list<std::pair<int, LineQueue::Line>> unacknowledged_;  ///< With their message ids.
  LineQueue::States states_;
  std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client_{nullptr, mosquitto_destroy};
};

}  // namespace

void publish_lines(const MqttAddress& address, LineQueue& queue, const std::stop_token& stop) {
  static std::once_flag once;
  std::call_once(once, mosquitto_lib_init);
  MqttPublisher publisher(address, queue);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    publisher.run(stop);
    std::condition_variable_any().wait_for(lock, stop, kRetryPause, [] { return false; });
  }
}

}  // namespace npu::gst
