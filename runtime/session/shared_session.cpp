#include "runtime/session/shared_session.h"

#include <map>
#include <tuple>

#include "runtime/format/binary.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {

std::shared_ptr<SharedSession> SharedSession::open(const std::filesystem::path& binary,
                                                   const SessionOptions& options) {
  using Key = std::tuple<std::size_t, std::size_t, std::string, int>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<SharedSession>> sessions;

  const std::string bytes = read_file(binary, "binary");
  const Key key{std::hash<std::string>()(bytes), bytes.size(),
                options.device == "auto" ? device_names()[0] : options.device,
                options.threads > 0 ? options.threads : available_processors()};
  const std::lock_guard lock(mutex);
  std::erase_if(sessions, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedSession> shared = sessions[key].lock();
  if (!shared) {
    sessions[key] = shared = std::make_shared<SharedSession>(
        std::make_shared<const Model>(parse_binary(bytes, binary.string())), options);
  }
  return shared;
}

/// Where the device has no memory for one, the streams take turns with those that there are.
bool SharedSession::add_fork() {
  std::unique_ptr<Session> fork;
  try {
    if (may_fork_) fork = session_.fork();
  } catch (const Error&) {
    fork = nullptr;
  }
  may_fork_ = fork != nullptr;
  if (may_fork_) idle_.push_back(forks_.emplace_back(std::move(fork)).get());
  return may_fork_;
}

Session* SharedSession::borrow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  const bool has_turn = moved_on_.wait(
      lock, stop, [&] { return place == line_.begin() && (!idle_.empty() || add_fork()); });
  line_.erase(place);
  moved_on_.notify_all();
  if (!has_turn) return nullptr;
  Session* session = idle_.back();
  idle_.pop_back();
  return session;
}

void SharedSession::take_turn(const std::stop_token& stop,
                              const std::function<void(Session&)>& work) {
  const auto give_back = [this](Session* session) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(session);
    moved_on_.notify_all();
  };
  const std::unique_ptr<Session, decltype(give_back)> session(borrow(stop), give_back);
  if (session) work(*session);
}

}  // namespace npu
