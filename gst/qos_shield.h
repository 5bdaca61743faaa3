#pragma once

#include <atomic>

#include "gst/upstream.h"

namespace npu::gst {

/// A late sink asks the elements before it to drop frames, by QoS events. While this lives, those
/// events do not reach the elements whose frames come to this one, from whichever branch.
class QosShield {
 public:
  explicit QosShield(GstElement* element);
  ~QosShield();
  QosShield(const QosShield&) = delete;
  QosShield& operator=(const QosShield&) = delete;

  /// For each frame. The events pass while an npuinfer needs them to keep up with a camera.
  void update();

 private:
  std::vector<UpstreamPad> pads_;
  std::vector<gulong> probes_;
  std::shared_ptr<std::atomic<bool>> lets_pass_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace npu::gst
