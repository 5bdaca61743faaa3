#include "runtime/devices/cuda/batcher.h"

#include <algorithm>
#include <array>

namespace npu::cuda {

void Batcher::run(Request& request) {
  Ticket ticket{&request};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&ticket);
  while (!ticket.is_done) is_running_ ? batch_ended_.wait(lock) : run_waiting(lock);
  if (ticket.failure) std::rethrow_exception(ticket.failure);
}

void Batcher::run_waiting(std::unique_lock<std::mutex>& lock) {
  const std::ptrdiff_t count = std::min<std::ptrdiff_t>(std::ssize(waiting_), kMostFrames);
  std::array<Request*, kMostFrames> requests{};
  for (int i = 0; i < count; ++i) requests[i] = waiting_[i]->request;
  std::exception_ptr failure;
  is_running_ = true;
  lock.unlock();
  try {
    executor_.run(std::span(requests).first(count), counters_);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  is_running_ = false;
  for (int i = 0; i < count; ++i) *waiting_[i] = {requests[i], true, failure};
  waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  batch_ended_.notify_all();
}

}  // namespace npu::cuda
