#pragma once

#include <deque>
#include <functional>
#include <memory>

namespace npu::emulator {

/// A stream's work. None of it is done until something waits for it, which shows a missing wait.
struct Queue {
  void add(std::function<void()> work) { waiting.push_back(std::move(work)); }

  std::deque<std::function<void()>> waiting;
  std::size_t done = 0;
};

/// A point in a queue.
struct Mark {
  [[nodiscard]] bool is_reached() const { return !queue || queue->done >= position; }

  void reach() const {
    while (!is_reached()) {
      const std::function<void()> work = std::move(queue->waiting.front());
      queue->waiting.pop_front();
      ++queue->done;
      work();
    }
  }

  std::shared_ptr<Queue> queue;
  std::size_t position = 0;
};

inline Mark end_of(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->done + queue->waiting.size()};
}

}  // namespace npu::emulator
