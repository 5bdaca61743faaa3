#pragma once

#include <condition_variable>
#include <filesystem>
#include <list>
#include <stop_token>

#include "runtime/session/session.h"

namespace npu {

/// One session for all streams of a process that run the same model in the same way, so that they
/// share its weights, its memory and its threads. They get their turns in the order of asking.
/// On a device that runs batches, a stream that would have to wait gets a fork instead.
class SharedSession {
 public:
  /// Binaries are the same if their bytes are, whatever they are called.
  static std::shared_ptr<SharedSession> open(const std::filesystem::path& binary,
                                             const SessionOptions& options);

  SharedSession(std::shared_ptr<const Model> model, const SessionOptions& options)
      : session_(std::move(model), options) {}

  /// For what never changes.
  [[nodiscard]] const Session& session() const { return session_; }

  /// Waits for a turn, and then calls `work`. A request to stop ends the wait instead.
  void take_turn(const std::stop_token& stop, const std::function<void(Session&)>& work);

 private:
  Session* borrow(const std::stop_token& stop);
  bool add_fork();

  Session session_;
  std::vector<std::unique_ptr<Session>> forks_;
  bool may_fork_ = true;
  std::vector<Session*> idle_{&session_};
  std::mutex mutex_;
  std::condition_variable_any moved_on_;
  std::list<char> line_;  ///< The first place has the next turn.
};

}  // namespace npu
