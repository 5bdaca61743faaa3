#include <glib.h>
#include <mosquitto.h>

#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "gst/outlet.h"

namespace npu::gst {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kMostWaitingLines = 300;
constexpr std::size_t kMostWaitingBytes = 8 << 20;
constexpr std::uint64_t kMostUnacknowledged = 20;
constexpr int kKeepAliveSeconds = 10;
constexpr int kPollMilliseconds = 20;
constexpr milliseconds kRetryPause{500};
constexpr milliseconds kLongestDrain{700};
constexpr milliseconds kLongestStop{200};

struct Broker {
  std::string host;
  int port = 1883;
  std::string topic;
  std::optional<std::string> user;
  std::string password;
};

Broker parse_location(const std::string& location) {
  gchar* user = nullptr;
  gchar* password = nullptr;
  gchar* host = nullptr;
  gchar* path = nullptr;
  gchar* query = nullptr;
  gchar* fragment = nullptr;
  Broker broker;
  int port = -1;
  g_uri_split_with_user(location.c_str(), G_URI_FLAGS_HAS_PASSWORD, nullptr, &user, &password,
                        nullptr, &host, &port, &path, &query, &fragment, nullptr);
  if (host != nullptr) broker.host = host;
  if (port > 0) broker.port = port;
  if (path != nullptr && *path == '/' && query == nullptr && fragment == nullptr)
    broker.topic = path + 1;
  if (user != nullptr) broker.user = user;
  if (password != nullptr) broker.password = password;
  for (gchar* part : {user, password, host, path, query, fragment}) g_free(part);
  if (!location.starts_with("mqtt://") || broker.host.empty() || broker.topic.empty() ||
      mosquitto_pub_topic_check(broker.topic.c_str()) != MOSQ_ERR_SUCCESS ||
      mosquitto_validate_utf8(broker.topic.data(), static_cast<int>(broker.topic.size())) !=
          MOSQ_ERR_SUCCESS) {
    // The location may hold a password, and so is not repeated.
    throw Error("location is not the address of an MQTT topic",
                "Write mqtt://[USER:PASSWORD@]HOST[:PORT]/TOPIC, with no + or # in the topic. For "
                "TLS, bridge through a local broker.");
  }
  return broker;
}

/// What both threads share. It outlives the outlet while a name is still being looked up.
class Link {
 public:
  explicit Link(Broker broker) : broker_(std::move(broker)) {}

  void serve(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::string reason = converse(stop);
      std::unique_lock lock(mutex);
      counts.dropped += std::exchange(unacknowledged, 0);
      is_connected_ = false;
      if (!std::exchange(is_away, true)) {
        trouble.emplace(fmt::format("the MQTT broker at {}:{} is away ({})", broker_.host,
                                    broker_.port, reason),
                        "The video goes on, and npuexport keeps trying. Its stats count the lines "
                        "that are dropped.");
      }
      changed.notify_all();
      changed.wait_for(lock, stop, kRetryPause, [] { return false; });
    }
    const std::lock_guard lock(mutex);
    has_ended = true;
    changed.notify_all();
  }

  std::string pop() {
    waiting_bytes -= waiting.front().size();
    std::string line = std::move(waiting.front());
    waiting.pop_front();
    return line;
  }

  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<std::string> waiting;
  std::size_t waiting_bytes = 0;
  std::uint64_t unacknowledged = 0;
  Outlet::Counts counts;
  std::optional<Error> trouble;
  bool is_away = false;
  bool has_ended = false;

 private:
  /// One connection. Returns why it ended.
  std::string converse(const std::stop_token& stop) {
    const std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client(
        mosquitto_new(nullptr, true, this), mosquitto_destroy);
    if (!client) return "there is no memory for a client";
    if (broker_.user)
      mosquitto_username_pw_set(client.get(), broker_.user->c_str(), broker_.password.c_str());
    mosquitto_connect_callback_set(client.get(),
                                   [](mosquitto* /*client*/, void* self, int refusal) {
                                     static_cast<Link*>(self)->note_answer(refusal);
                                   });
    mosquitto_publish_callback_set(client.get(), [](mosquitto* /*client*/, void* self, int /*id*/) {
      static_cast<Link*>(self)->note_acknowledgement();
    });
    refusal_ = 0;
    int status = mosquitto_connect_async(client.get(), broker_.host.c_str(), broker_.port,
                                         kKeepAliveSeconds);
    while (status == MOSQ_ERR_SUCCESS && !stop.stop_requested()) {
      if (const std::optional<std::string> line = take_line()) {
        status = mosquitto_publish(client.get(), nullptr, broker_.topic.c_str(),
                                   static_cast<int>(line->size()), line->data(), 1, false);
      } else {
        status = mosquitto_loop(client.get(), kPollMilliseconds, 1);
      }
    }
    if (status == MOSQ_ERR_SUCCESS) mosquitto_disconnect(client.get());
    return refusal_ != 0 ? mosquitto_connack_string(refusal_) : mosquitto_strerror(status);
  }

  std::optional<std::string> take_line() {
    const std::lock_guard lock(mutex);
    if (!is_connected_ || waiting.empty() || unacknowledged == kMostUnacknowledged)
      return std::nullopt;
    ++unacknowledged;
    return pop();
  }

  void note_answer(int refusal) {
    const std::lock_guard lock(mutex);
    refusal_ = refusal;
    is_connected_ = refusal == 0;
    if (is_connected_) is_away = false;
  }

  void note_acknowledgement() {
    const std::lock_guard lock(mutex);
    if (unacknowledged == 0) return;
    --unacknowledged;
    ++counts.sent;
    changed.notify_all();
  }

  Broker broker_;
  bool is_connected_ = false;
  int refusal_ = 0;
};

class MqttOutlet final : public Outlet {
 public:
  explicit MqttOutlet(const Broker& broker)
      : link_(std::make_shared<Link>(broker)),
        thread_([link = link_](const std::stop_token& stop) { link->serve(stop); }) {}

  ~MqttOutlet() override {
    thread_.request_stop();
    std::unique_lock lock(link_->mutex);
    // Looking a name up cannot be interrupted.
    if (!link_->changed.wait_for(lock, kLongestStop, [&] { return link_->has_ended; }))
      thread_.detach();
  }
  MqttOutlet(const MqttOutlet&) = delete;
  MqttOutlet& operator=(const MqttOutlet&) = delete;

  /// Never waits. Where too many lines are waiting, the oldest is dropped.
  void write(const std::string& line) override {
    const std::lock_guard lock(link_->mutex);
    while (link_->waiting.size() >= kMostWaitingLines || link_->waiting_bytes > kMostWaitingBytes) {
      link_->pop();
      ++link_->counts.dropped;
    }
    link_->waiting_bytes += line.size();
    link_->waiting.push_back(line);
  }

  /// Gives the lines that are left a moment to get there, and counts the rest as dropped.
  void finish() override {
    std::unique_lock lock(link_->mutex);
    link_->changed.wait_for(lock, kLongestDrain, [&] {
      return link_->is_away || (link_->waiting.empty() && link_->unacknowledged == 0);
    });
    link_->counts.dropped += link_->waiting.size() + std::exchange(link_->unacknowledged, 0);
    link_->waiting.clear();
    link_->waiting_bytes = 0;
  }

  [[nodiscard]] Counts counts() const override {
    const std::lock_guard lock(link_->mutex);
    return link_->counts;
  }

  std::optional<Error> take_trouble() override {
    const std::lock_guard lock(link_->mutex);
    return std::exchange(link_->trouble, std::nullopt);
  }

 private:
  std::shared_ptr<Link> link_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Outlet> open_mqtt_outlet(const std::string& location) {
  static std::once_flag once;
  std::call_once(once, mosquitto_lib_init);
  return std::make_unique<MqttOutlet>(parse_location(location));
}

}  // namespace npu::gst
