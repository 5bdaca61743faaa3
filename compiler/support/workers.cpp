#include "compiler/support/workers.h"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/support/interrupts.h"

namespace npu {

void Workers::for_each(std::string_view stage, int count,
                       const std::function<void(int index, int worker)>& work) const {
  std::mutex mutex;
  int next = 0;
  int done = 0;
  std::map<int, std::exception_ptr> failures;
  const auto report = [&] {
    if (!stage.empty()) reporter.progress(stage, done, count);
  };
  report();
  // Indices go out in order, so every one below a failure has been started.
  const auto serve = [&](int worker) {
    std::unique_lock lock(mutex);
    while (next < count && failures.empty()) {
      const int index = next++;
      std::exception_ptr failure;
      lock.unlock();
      try {
        reporter.check_cancelled();
        work(index, worker);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (failure) {
        failures[index] = failure;
      } else {
        ++done;
        report();
      }
    }
  };
  // These tasks take seconds, so they do not hold the threads of the pool that runs the streams.
  std::vector<std::jthread> threads;
  for (int worker = 1; worker < std::min(jobs, count); ++worker) {
    const HeldInterrupts inherited;
    threads.emplace_back(serve, worker);
  }
  serve(0);
  threads.clear();
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

Workers Workers::limited_by_memory(double bytes_each) const {
  constexpr double kBudget = 1.5e9;
  return {static_cast<int>(std::clamp<double>(kBudget / (bytes_each + 1), 1, jobs)), reporter};
}

}  // namespace npu
