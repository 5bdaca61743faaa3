#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/support/processors.h"

namespace npu {

/// Runs short jobs on the calling thread and some helpers, without allocating.
///
/// Each thread starts on its own stretch of the tasks, so that consecutive layers find their rows
/// in the same core's cache, and then takes from the ends of the others' stretches, so that a
/// thread that loses its core holds up no more than the task in its hands.
class ThreadPool {
 public:
  /// `threads` includes the caller.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const { return static_cast<int>(stretches_.size()); }

  /// Calls `work(task, thread)` for every task, and returns when all are done. `work` must not
  /// throw, and only one thread at a time may call this.
  template <typename Work>
  void run(int tasks, const Work& work) {
    dispatch(tasks, &work, [](const void* context, int task, int thread) {
      (*static_cast<const Work*>(context))(task, thread);
    });
  }

 private:
  using Function = void (*)(const void* context, int task, int thread);

  /// Unclaimed tasks: the first in the low half, the end in the high half.
  struct alignas(64) Stretch {
    std::atomic<std::uint64_t> tasks{0};
    int claim(bool from_front);
  };

  void dispatch(int tasks, const void* context, Function function);
  void take_tasks(int thread);
  void serve(int thread);
  void wait_for_job(unsigned last_job);
  void announce_job();
  void stop();

  std::vector<Stretch> stretches_;
  std::vector<std::thread> helpers_;
  const void* context_ = nullptr;
  Function function_ = nullptr;
  std::atomic<int> unfinished_{0};
  std::atomic<unsigned> job_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace npu
