#pragma once

#include <memory>

#include "runtime/support/processors.h"

namespace npu {

class ThreadPool;
struct ParallelJob;

/// Runs short jobs, without allocating, on the calling thread and on helpers from the one pool of
/// the process. A job whose helpers are busy with another team's is done by fewer threads.
///
/// Each thread starts on its own range of the tasks, so that consecutive layers find their rows in
/// the same core's cache. It then steals from the ends of the other ranges, so that a thread that
/// loses its core holds up only the task that it is running.
class ThreadTeam {
 public:
  /// `threads` includes the caller.
  explicit ThreadTeam(int threads);
  ~ThreadTeam();
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls `work(task, thread)` for every task, and returns when all are done. No two calls with
  /// the same `thread` overlap. `work` must not throw, and one thread at a time may call run().
  template <typename Work>
  void run(int tasks, const Work& work) {
    dispatch(tasks, &work, [](const void* context, int task, int thread) {
      (*static_cast<const Work*>(context))(task, thread);
    });
  }

  using Function = void (*)(const void* context, int task, int thread);

 private:
  void dispatch(int tasks, const void* context, Function function);

  int threads_;
  std::shared_ptr<ThreadPool> pool_;  ///< Null for a team of one.
  ParallelJob* job_ = nullptr;
};

}  // namespace npu
