#pragma once

#include <future>
#include <memory>
#include <thread>

#include "gst/export/line_queue.h"
#include "gst/export/location.h"

namespace npu::gst {

/// Delivers npuexport's lines from a thread of its own, so that a receiver that is slow or away
/// need not hold a camera up.
class LineSink {
 public:
  /// The path "-" stands for standard output.
  LineSink(std::shared_ptr<LineQueue> queue, const std::string& path, bool appends);
  LineSink(std::shared_ptr<LineQueue> queue, const MqttAddress& address);
  ~LineSink();
  LineSink(const LineSink&) = delete;
  LineSink& operator=(const LineSink&) = delete;

  /// How many lines may be waiting before a stream that is not live waits too.
  [[nodiscard]] std::uint64_t backlog() const { return backlog_; }
  /// How long the end of a live stream waits for a receiver that takes nothing.
  [[nodiscard]] LineQueue::Milliseconds patience() const { return patience_; }

 private:
  void start(std::function<void(const std::stop_token&)> deliver);

  std::uint64_t backlog_;
  LineQueue::Milliseconds patience_;
  std::future<void> has_ended_;
  std::jthread thread_;
};

/// Publishes the queue's lines and states until it is stopped, and connects again whenever it must.
void publish_lines(const MqttAddress& address, LineQueue& queue, const std::stop_token& stop);

}  // namespace npu::gst
