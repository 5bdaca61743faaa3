#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "runtime/devices/cuda/executor.h"

namespace npu::cuda {

/// Makes batches of the requests of several threads. It has no thread of its own and never waits
/// for a batch to fill: a caller that finds the GPU free runs all that has gathered.
class Batcher {
 public:
  explicit Batcher(Executor& executor) : executor_(executor) {}

  /// Returns when the request is done. A failure is thrown to all who were in its batch.
  void run(Request& request);

  [[nodiscard]] BatchTimes times() const;

 private:
  struct Ticket {
    Request* request;
    bool is_done = false;
    std::exception_ptr failure{};
  };

  void run_waiting(std::unique_lock<std::mutex>& lock);

  Executor& executor_;
  mutable std::mutex mutex_;
  std::condition_variable batch_ended_;
  std::vector<Ticket*> waiting_;  ///< With those that are running.
  bool is_running_ = false;
  BatchTimes times_;
};

}  // namespace npu::cuda
