#include "runtime/session/shared_session.h"

#include <map>
#include <tuple>

#include "runtime/format/binary.h"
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

void SharedSession::take_turn(const std::stop_token& stop,
                              const std::function<void(Session&)>& work) {
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  std::exception_ptr failure;
  if (moved_on_.wait(lock, stop, [&] { return place == line_.begin(); })) {
    lock.unlock();
    try {
      work(session_);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
  }
  line_.erase(place);
  moved_on_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace npu
