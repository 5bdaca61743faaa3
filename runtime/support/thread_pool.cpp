#include "runtime/support/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>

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

ThreadPool::ThreadPool(int threads) : stretches_(std::clamp(threads, 1, kMaxThreads)) {
  try {
    for (int thread = 1; thread < this->threads(); ++thread) {
      helpers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error& error) {
    stop();
    throw Error(fmt::format("cannot start {} threads: {}", threads, error.what()),
                "Ask for fewer threads.");
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  announce_job();
  for (std::thread& helper : helpers_) helper.join();
}

int ThreadPool::Stretch::claim(bool from_front) {
  std::uint64_t seen = tasks.load(std::memory_order_relaxed);
  while (true) {
    const auto first = static_cast<int>(seen & 0xFFFFFFFFU);
    const auto end = static_cast<int>(seen >> 32U);
    if (first >= end) return -1;
    const std::uint64_t rest = from_front ? seen + 1 : seen - (std::uint64_t{1} << 32U);
    if (tasks.compare_exchange_weak(seen, rest)) return from_front ? first : end - 1;
  }
}

void ThreadPool::dispatch(int tasks, const void* context, Function function) {
  if (helpers_.empty() || tasks <= 1) {
    for (int task = 0; task < tasks; ++task) function(context, task, 0);
    return;
  }
  context_ = context;
  function_ = function;
  unfinished_ = tasks;
  const auto total = static_cast<std::uint64_t>(tasks);
  const std::uint64_t count = stretches_.size();
  for (std::uint64_t i = 0; i < count; ++i) {
    stretches_[i].tasks = (total * i / count) | ((total * (i + 1) / count) << 32U);
  }
  announce_job();
  take_tasks(0);
  for (int rounds = 0; unfinished_ != 0;) relax(rounds);
}

void ThreadPool::announce_job() {
  ++job_;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
}

void ThreadPool::take_tasks(int thread) {
  // The job is read only after a claim, and cannot end before the claim is reported. A helper that
  // comes late for one job therefore just joins the next.
  int done = 0;
  for (int i = 0; i < threads(); ++i) {
    Stretch& stretch = stretches_[(thread + i) % threads()];
    for (int task = stretch.claim(i == 0); task >= 0; task = stretch.claim(i == 0)) {
      function_(context_, task, thread);
      ++done;
    }
  }
  if (done > 0) unfinished_ -= done;
}

void ThreadPool::wait_for_job(unsigned last_job) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  for (int rounds = 0; job_ == last_job; relax(rounds)) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return job_ != last_job; });
    --sleepers_;
  }
}

void ThreadPool::serve(int thread) {
  // An interrupt is for the program's own threads, which may be holding it off for a moment.
  const HeldInterrupts held;
  for (unsigned job = 0;;) {
    wait_for_job(job);
    job = job_;
    if (stopping_) return;
    take_tasks(thread);
  }
}

}  // namespace npu
