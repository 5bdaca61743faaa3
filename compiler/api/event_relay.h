#pragma once

#include <chrono>
#include <condition_variable>
#include <future>
#include <optional>
#include <thread>

#include "include/gst-npu-compiler.h"
#include "runtime/support/reporter.h"
#include "runtime/support/text.h"

namespace npu::api {

/// Runs work on another thread, and hands its reports to a C observer on the calling thread. That
/// thread is thus free to ask the observer whether to cancel, however long a step takes.
class EventRelay final : public Reporter {
 public:
  void warn(const std::string& text) override { send(NPU_WARNING, text); }
  void inform(const std::string& text) override { send(NPU_NOTE, text); }
  void detail(const std::string& text) override { send(NPU_DETAIL, text); }
  void progress(std::string_view stage, int done, int total) override {
    send(NPU_PROGRESS, stage, done, total);
  }

  /// Returns or throws what `work` does.
  template <typename Work>
  auto run(const Work& work, NpuObserver observer, void* user_data) {
    std::packaged_task task(work);
    auto result = task.get_future();
    const std::jthread thread([&] {
      task();
      send(kEnd, "");
    });
    std::unique_lock lock(mutex_);
    for (bool has_ended = false; !has_ended; changed_.notify_all()) {
      changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return pending_.has_value(); });
      const NpuEvent event = pending_.value_or(NpuEvent{NPU_HEARTBEAT, ""});
      has_ended = event.kind == kEnd;
      if (!has_ended && observer != nullptr && !cancellation.stop_requested() &&
          observer(&event, user_data) != 0)
        cancellation.request_stop();
      pending_.reset();
    }
    lock.unlock();
    return result.get();
  }

 private:
  static constexpr int kEnd = 0;

  /// Waits until the observer has seen the event, so that its answer holds for the next step.
  void send(int kind, std::string_view text, int done = 0, int total = 0) {
    const std::string valid = valid_utf8(text);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !pending_; });
    pending_ = NpuEvent{kind, valid.c_str(), done, total};
    changed_.notify_all();
    changed_.wait(lock, [&] { return !pending_; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<NpuEvent> pending_;
};

}  // namespace npu::api
