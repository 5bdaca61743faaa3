#pragma once

#include <thread>

#include "gst/model_runner.h"
#include "gst/video_frame.h"

namespace npu::gst {

/// Infers the newest frame on a thread of its own. At most one frame waits and one result, and both
/// are copies, so no buffer is held.
class Background {
 public:
  /// Is called on that thread for each request that has been run.
  using Observer = std::function<void(const Request&)>;

  Background(ModelRunner& runner, Observer observer);

  /// Returns whether it took the place of a frame that was still waiting.
  bool offer(const MappedFrame& frame, Request request);

  /// The newest result that has not been taken. Throws what the model has thrown.
  std::optional<Inference> take();

  /// Until the frame that was offered last has its result.
  void wait();

  /// Frames that were offered before give no results.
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
  bool is_flushed_ = false;  ///< Since the running request was fetched.
  std::jthread thread_;
};

}  // namespace npu::gst
