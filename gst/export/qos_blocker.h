#pragma once

#include <atomic>

#include "gst/base/upstream.h"

namespace npu::gst {

/// A late sink asks the elements before it to drop frames, by QoS events. While this lives, those
/// events do not reach the elements whose frames come to this one, from whichever branch.
class QosBlocker {
 public:
  explicit QosBlocker(GstElement* element);
  ~QosBlocker();
  QosBlocker(const QosBlocker&) = delete;
  QosBlocker& operator=(const QosBlocker&) = delete;

  /// Is called for each frame. The events pass while an npuinfer needs them to keep up with a
  /// camera.
  void update();

 private:
  std::vector<UpstreamPad> pads_;
  std::vector<gulong> probes_;
  std::shared_ptr<std::atomic<bool>> lets_pass_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace npu::gst
