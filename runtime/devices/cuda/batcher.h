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
  Batcher(Executor& executor, BatchCounters& counters) : executor_(executor), counters_(counters) {}

  /// Returns when the request is done. A failure is thrown to all who were in its batch.
  void run(Request& request);

 private:
  struct Ticket {
    Request* request;
    bool is_done = false;
    std::exception_ptr failure{};
  };

  void run_waiting(std::unique_lock<std::mutex>& lock);

  Executor& executor_;
  BatchCounters& counters_;
  std::mutex mutex_;
  std::condition_variable batch_ended_;
  std::vector<Ticket*> waiting_;  ///< The running ones come first.
  bool is_running_ = false;
};

}  // namespace npu::cuda
