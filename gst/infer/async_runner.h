#pragma once

#include <thread>

#include "gst/base/video_frame.h"
#include "gst/infer/model_runner.h"

namespace npu::gst {

/// Infers the newest frame on a thread of its own. It queues at most one frame and one result, both
/// as copies, so it holds no buffer.
class AsyncRunner {
 public:
  /// Called on the inference thread after each request has run.
  using Observer = std::function<void(const Request&)>;

  AsyncRunner(ModelRunner& runner, Observer observer);

  /// Queues a frame. Returns whether it replaced one that was still waiting.
  bool offer(const MappedFrame& frame, Request request);

  /// The newest result that has not been taken. Rethrows any failure of the inference thread.
  std::optional<Inference> take();

  /// Blocks until the frame that was offered last has its result.
  void wait();

  /// Discards the results of all frames offered so far.
  void flush();

 private:
  void serve(const std::stop_token& stop);

  ModelRunner& runner_;
  Observer observer_;
  std::mutex mutex_;
  std::condition_variable_any offered_;
  std::condition_variable served_;
  std::optional<Request> waiting_;
  std::vector<std::uint8_t> waiting_pixels_;
  std::optional<Inference> finished_;
  std::exception_ptr failure_;
  bool is_serving_ = false;
  bool is_flushed_ = false;  ///< Whether flush() came after the running request was fetched.
  std::jthread thread_;
};

}  // namespace npu::gst
