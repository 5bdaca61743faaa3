#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

#include "gst/base/upstream.h"

namespace npu::gst {

using Sample = std::unique_ptr<GstSample, void (*)(GstSample*)>;

/// One attempt to get a camera's frames. It has a pipeline of its own, so that the camera's errors
/// and its end do not reach the application's.
class CameraConnection {
 public:
  /// Takes a URI or, where that is empty, elements as gst-launch-1.0 does. Throws where they can
  /// never work.
  CameraConnection(const std::string& uri, const std::string& elements);
  ~CameraConnection();
  CameraConnection(const CameraConnection&) = delete;
  CameraConnection& operator=(const CameraConnection&) = delete;

  /// Starts at the first call. Gives null where no frame comes in that time, and throws where the
  /// camera has failed or ended.
  Sample pull(GstClockTime patience);

 private:
  Ref<GstElement> pipeline_;
  Ref<GstElement> sink_;
  bool is_started_ = false;
};

}  // namespace npu::gst
