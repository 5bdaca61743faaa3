#pragma once

#include <gst/base/gstbasesrc.h>

#include <atomic>
#include <optional>

#include "gst/base/properties.h"
#include "gst/camera/connection.h"

namespace npu::gst {

/// What npucamera does between starting and stopping.
class Camera {
 public:
  /// Throws for properties that can never work.
  Camera(GstBaseSrc* element, Properties& properties);

  /// Waits for a frame, however often it has to connect again. Gives null once `is_interrupted`.
  Sample next_frame(const std::atomic<bool>& is_interrupted);

 private:
  void connect();
  void lose(const std::string& reason);
  void announce(bool is_online);

  GstBaseSrc* element_;
  Properties& properties_;
  std::optional<CameraConnection> connection_;
  bool has_frames_ = false;  ///< Of this connection.
  std::optional<bool> is_online_;
  guint64 outages_ = 0;
};

bool register_camera(GstPlugin* plugin);

}  // namespace npu::gst
