#include "gst/infer/async_runner.h"

#include <utility>

namespace npu::gst {

AsyncRunner::AsyncRunner(ModelRunner& runner, Observer observer)
    : runner_(runner),
      observer_(std::move(observer)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

bool AsyncRunner::offer(const MappedFrame& frame, Request request) {
  const std::lock_guard lock(mutex_);
  request.frame = frame.copy_to(waiting_pixels_);
  offered_.notify_one();
  return std::exchange(waiting_, std::move(request)).has_value();
}

std::optional<Inference> AsyncRunner::take() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return std::exchange(finished_, std::nullopt);
}

void AsyncRunner::wait() {
  std::unique_lock lock(mutex_);
  served_.wait(lock, [&] { return failure_ || (!waiting_ && !is_serving_); });
}

void AsyncRunner::flush() {
  const std::lock_guard lock(mutex_);
  waiting_.reset();
  finished_.reset();
  is_flushed_ = true;
}

void AsyncRunner::serve(const std::stop_token& stop) {
  std::vector<std::uint8_t> pixels;
  std::unique_lock lock(mutex_);
  while (offered_.wait(lock, stop, [&] { return waiting_.has_value(); }) &&
         !stop.stop_requested()) {
    is_serving_ = true;
    lock.unlock();
    std::optional<Request> request;
    std::exception_ptr failure;
    try {
      runner_.run(stop, [&] {
        const std::lock_guard inner(mutex_);
        request.swap(waiting_);
        pixels.swap(waiting_pixels_);
        is_flushed_ = false;
        return request ? &*request : nullptr;
      });
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    is_serving_ = false;
    served_.notify_all();
    if (failure) {
      failure_ = failure;
    } else if (request) {
      observer_(*request);
      if (!is_flushed_) finished_ = std::move(request->inference);
    }
  }
}

}  // namespace npu::gst
