#include "runtime/support/thread_team.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/support/error.h"
#include "runtime/support/interrupts.h"

namespace npu {
namespace {

/// Long enough to bridge the gap between two layers, since waking a thread costs about as much.
constexpr std::chrono::microseconds kSpinTime{200};

/// Spins briefly, then offers the core to whatever else wants it.
void relax(int& rounds) {
  if (++rounds % 64 == 0) {
    std::this_thread::yield();
    return;
  }
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // Unlike `yield`, it takes some time on a core without threads of its own.
#endif
}

}  // namespace

/// The tasks that a team is running. It lives as long as the pool, since a helper may still be
/// looking at it when its team has gone.
struct ParallelJob {
  struct alignas(64) Range {
    /// Unclaimed tasks: the first in the low half, the end in the high half.
    std::atomic<std::uint64_t> tasks = 0;
    std::atomic<bool> has_helper = false;

    /// Returns −1 when no task is left.
    int claim(bool from_front) {
      for (std::uint64_t seen = tasks.load(std::memory_order_relaxed);;) {
        const auto first = static_cast<int>(seen & 0xFFFFFFFFU);
        const auto end = static_cast<int>(seen >> 32U);
        if (first >= end) return -1;
        const std::uint64_t rest = from_front ? seen + 1 : seen - (std::uint64_t{1} << 32U);
        if (tasks.compare_exchange_weak(seen, rest)) return from_front ? first : end - 1;
      }
    }
  };

  ParallelJob(int threads, ParallelJob* older) : ranges(threads), next(older) {}

  void take_tasks(int thread) {
    // The function is read only after a claim, and the job cannot end before the claim is reported.
    // A helper that comes late for one job therefore just joins the team's next.
    int done = 0;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      Range& range = ranges[(thread + i) % ranges.size()];
      for (int task = range.claim(i == 0); task >= 0; task = range.claim(i == 0), ++done)
        function(context, task, thread);
    }
    if (done > 0) unfinished -= done;
  }

  /// Returns whether the team had a place for a helper. Each prefers the same place every time.
  bool join(std::size_t helper) {
    for (std::size_t i = 0; unfinished > 0 && i + 1 < ranges.size(); ++i) {
      const std::size_t thread = 1 + (helper + i) % (ranges.size() - 1);
      if (ranges[thread].has_helper.exchange(true)) continue;
      take_tasks(static_cast<int>(thread));
      ranges[thread].has_helper = false;
      return true;
    }
    return false;
  }

  std::vector<Range> ranges;  ///< By thread. The caller has the first.
  ParallelJob* next;
  const void* context = nullptr;
  ThreadTeam::Function function = nullptr;
  std::atomic<int> unfinished = 0;
  bool has_team = false;
};

/// The helper threads of the process. Their number follows the teams that there are.
class ThreadPool {
 public:
  static std::shared_ptr<ThreadPool> get() {
    static std::mutex mutex;
    static std::weak_ptr<ThreadPool> current;
    const std::lock_guard lock(mutex);
    std::shared_ptr<ThreadPool> pool = current.lock();
    if (!pool || !pool->is_of_this_process()) current = pool = std::make_shared<ThreadPool>();
    return pool;
  }

  /// A forked child has none of its parent's threads.
  [[nodiscard]] bool is_of_this_process() const { return process_ == getpid(); }

  ParallelJob& add_team(int threads) {
    const std::lock_guard lock(teams_mutex_);
    for (const int wanted = count_wanted(threads); size_ < wanted; ++size_)
      helpers_.emplace_back(std::bind_front(&ThreadPool::serve, this, helpers_.size()));
    auto job = std::ranges::find_if(jobs_, [&](const ParallelJob& each) {
      return !each.has_team && std::ssize(each.ranges) == threads;
    });
    if (job == jobs_.end()) newest_ = &*(job = jobs_.emplace(job, threads, newest_));
    job->has_team = true;
    return *job;
  }

  void remove_team(ParallelJob& job) {
    const std::lock_guard lock(teams_mutex_);
    job.has_team = false;
    helpers_.resize(size_ = std::min<int>(size_, count_wanted(1)));
  }

  void run(ParallelJob& job) {
    const int helpers = static_cast<int>(job.ranges.size()) - 1;
    ++announcements_;
    demand_ += helpers;
    if (demand_ > awake_ && awake_ < size_) {
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
    job.take_tasks(0);
    for (int rounds = 0; job.unfinished != 0;) relax(rounds);
    demand_ -= helpers;
  }

 private:
  /// The helpers that the teams, and one more of `threads`, ask for together. There are more than
  /// the processors only for a team that is itself larger.
  [[nodiscard]] int count_wanted(int threads) const {
    int sum = threads - 1;
    for (const ParallelJob& job : jobs_) {
      const int size = job.has_team ? static_cast<int>(job.ranges.size()) : 1;
      sum += size - 1;
      threads = std::max(threads, size);
    }
    return std::min(sum, std::max(processors_, threads) - 1);
  }

  void serve(std::size_t helper, const std::stop_token& stop) {
    // An interrupt is for the program's own threads, which may be holding it off for a moment.
    const HeldInterrupts held;
    while (!stop.stop_requested()) {
      ++awake_;
      unsigned seen = announcements_ - 1;
      auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      for (int rounds = 0; std::chrono::steady_clock::now() < deadline; relax(rounds)) {
        if (stop.stop_requested()) break;
        if (const unsigned latest = announcements_; std::exchange(seen, latest) == latest) continue;
        for (ParallelJob* job = newest_; job != nullptr; job = job->next) {
          if (job->join(helper)) deadline = std::chrono::steady_clock::now() + kSpinTime;
        }
      }
      std::unique_lock lock(mutex_);
      --awake_;
      wake_.wait(lock, stop, [&] { return announcements_ != seen && demand_ > awake_; });
    }
  }

  pid_t process_ = getpid();
  int processors_ = available_processors();
  std::mutex teams_mutex_;
  std::mutex mutex_;  ///< Guards the helpers' falling asleep.
  std::condition_variable_any wake_;
  std::list<ParallelJob> jobs_;
  std::atomic<ParallelJob*> newest_ = nullptr;  ///< Helpers walk the jobs from here, with no lock.
  std::atomic<unsigned> announcements_ = 0;
  std::atomic<int> demand_ = 0;  ///< The helpers that the running jobs have places for.
  std::atomic<int> awake_ = 0;
  std::atomic<int> size_ = 0;
  std::vector<std::jthread> helpers_;
};

ThreadTeam::ThreadTeam(int threads) : threads_(std::clamp(threads, 1, kMaxThreads)) {
  if (threads_ == 1) return;
  pool_ = ThreadPool::get();
  try {
    job_ = &pool_->add_team(threads_);
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot start {} threads: {}", threads, error.what()),
                "Ask for fewer threads.");
  }
}

ThreadTeam::~ThreadTeam() {
  if (pool_ && pool_->is_of_this_process()) pool_->remove_team(*job_);
}

void ThreadTeam::dispatch(int tasks, const void* context, Function function) {
  if (!pool_ || tasks <= 1) {
    for (int task = 0; task < tasks; ++task) function(context, task, 0);
    return;
  }
  job_->context = context;
  job_->function = function;
  job_->unfinished = tasks;
  const auto total = static_cast<std::uint64_t>(tasks);
  for (std::uint64_t i = 0, count = threads_; i < count; ++i)
    job_->ranges[i].tasks = (total * i / count) | ((total * (i + 1) / count) << 32U);
  pool_->run(*job_);
}

}  // namespace npu
