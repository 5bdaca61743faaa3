#include "gst/export/line_sink.h"

#include "gst/export/log_file.h"

namespace npu::gst {

using std::chrono::seconds;

LineSink::LineSink(std::shared_ptr<LineQueue> queue, const std::string& path, bool appends)
    : backlog_(0), patience_(seconds(5)) {
  start([queue = std::move(queue),
         file = std::make_shared<LogFile>(path, appends)](const std::stop_token& stop) {
    try {
      while (!stop.stop_requested()) {
        const std::optional<LineQueue::Line> line = queue->take(stop, seconds(60));
        if (!line) continue;
        file->write(line->text);
        queue->settle(true);
      }
    } catch (const Error& error) {
      queue->fail(error);
    }
  });
}

LineSink::LineSink([[maybe_unused]] std::shared_ptr<LineQueue> queue,
                   [[maybe_unused]] const MqttAddress& address)
    : backlog_(100), patience_(seconds(1)) {
#ifdef NPU_HAS_MQTT
  start([queue = std::move(queue), address](const std::stop_token& stop) {
    publish_lines(address, *queue, stop);
  });
#else
  throw Error("this build of npuexport has no MQTT",
              "Install libmosquitto-dev, and build again with -Dmqtt=enabled.",
              Error::Kind::kLibrary);
#endif
}

LineSink::~LineSink() {
  thread_.request_stop();
  // Neither looking a name up nor writing to a full pipe can be interrupted.
  if (has_ended_.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready)
    thread_.detach();
}

void LineSink::start(std::function<void(const std::stop_token&)> deliver) {
  std::packaged_task<void(const std::stop_token&)> task(std::move(deliver));
  has_ended_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

}  // namespace npu::gst
