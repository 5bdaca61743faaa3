#include "compiler/self_calibration/background.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "runtime/support/interrupts.h"

namespace npu {
namespace {

/// The video then gets three quarters of a processor that both want. With less for the compiler, a
/// stream that leaves no time idle would stay in float for many minutes.
constexpr int kNiceness = 5;

struct BackgroundThreads {
  std::mutex mutex;
  std::map<std::jthread*, pid_t> owners;  ///< A forked child has none of its parent's threads.
  bool is_exiting = false;
};

/// It is never destroyed, since a model may be closed after the static objects are.
BackgroundThreads& background_threads() {
  static auto* threads = new BackgroundThreads;
  return *threads;
}

void stop_all_jobs() {
  const std::lock_guard lock(background_threads().mutex);
  background_threads().is_exiting = true;
  for (const auto& [thread, owner] : background_threads().owners) {
    if (owner == getpid()) *thread = {};
  }
}

/// exit() destroys its thread's objects before any static one. A handler of atexit() runs only
/// after the newer static objects are gone, and a job may be the first to load ONNX Runtime.
struct EndOfMainThread {
  EndOfMainThread() = default;
  EndOfMainThread(const EndOfMainThread&) = delete;
  EndOfMainThread& operator=(const EndOfMainThread&) = delete;
  ~EndOfMainThread() { stop_all_jobs(); }
};

}  // namespace

Background::Background() {
  if (gettid() == getpid()) {
    thread_local const EndOfMainThread kEnd;
  }
  const std::lock_guard lock(background_threads().mutex);
  background_threads().owners[&thread_] = getpid();
}

Background::~Background() {
  const std::lock_guard lock(background_threads().mutex);
  if (background_threads().owners.extract(&thread_).mapped() != getpid() && thread_.joinable())
    thread_.detach();
}

void Background::start(Job job) {
  const std::lock_guard lock(background_threads().mutex);
  if (background_threads().is_exiting) return;
  const HeldInterrupts inherited;
  thread_ = std::jthread([job = std::move(job)](const std::stop_token& stop) {
    // On Linux this is the thread's own, and the threads that it starts inherit it.
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNiceness);
    job(stop);
  });
}

void Background::stop_at_exit() {
  static_cast<void>(std::atexit(stop_all_jobs));
}

}  // namespace npu
