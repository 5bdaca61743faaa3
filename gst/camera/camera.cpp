#include "gst/camera/camera.h"

#include <utility>

#include "gst/base/filter.h"
#include "gst/meta/event_message.h"

namespace npu::gst {
namespace {

constexpr GstClockTime kCameraPoll = 50 * GST_MSECOND;
constexpr GstClockTime kReconnectPause = GST_SECOND;
/// A new connection also has to wait for a key frame, and gets this many timeouts.
constexpr int kFirstFrameTimeouts = 3;

}  // namespace

Camera::Camera(GstBaseSrc* element, Properties& properties)
    : element_(element), properties_(properties) {
  connect();
  properties_.publish("stats", gst_structure_new("npucamera-stats", "online", G_TYPE_BOOLEAN, FALSE,
                                                 "outages", G_TYPE_UINT64, outages_, nullptr));
}

void Camera::connect() {
  connection_.emplace(properties_.text("uri"), properties_.text("source"));
  has_frames_ = false;
}

void Camera::announce(bool is_online) {
  const std::optional<bool> before = std::exchange(is_online_, is_online);
  if (before == is_online) return;
  outages_ += is_online ? 0 : 1;
  const auto online = static_cast<gboolean>(is_online);
  properties_.publish(
      "stats", gst_structure_new("npucamera-stats", "online", G_TYPE_BOOLEAN, online, "outages",
                                 G_TYPE_UINT64, outages_, nullptr));
  if (!before && is_online) return;
  post_event(GST_ELEMENT(element_),
             {is_online ? VideoEvent::Type::kOnline : VideoEvent::Type::kOffline});
  gst_pad_push_event(GST_BASE_SRC_PAD(element_),
                     gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                          gst_structure_new(kCameraEvent, "online", G_TYPE_BOOLEAN,
                                                            online, nullptr)));
}

void Camera::lose(const std::string& reason) {
  if (is_online_ != false) {
    post_warning(GST_ELEMENT(element_), {fmt::format("the camera is away ({})", reason),
                                         "npucamera keeps trying.", Error::Kind::kOpenRead});
  }
  announce(false);
  connection_.reset();
}

Sample Camera::next_frame(const std::atomic<bool>& is_interrupted) {
  for (GstClockTime since = gst_util_get_timestamp(); !is_interrupted;) {
    const GstClockTime waited = gst_util_get_timestamp() - since;
    if (!connection_ && waited < kReconnectPause) {
      g_usleep(kCameraPoll / GST_USECOND);
      continue;
    }
    try {
      if (!connection_) connect();
      if (Sample sample = connection_->pull(kCameraPoll)) {
        has_frames_ = true;
        announce(true);
        return sample;
      }
      const double timeout =
          properties_.number("timeout") * (has_frames_ ? 1 : kFirstFrameTimeouts);
      if (static_cast<double>(waited) < timeout * GST_SECOND) continue;
      lose(fmt::format("no frame has come for {:g} s", timeout));
    } catch (const Error& error) {
      lose(error.what());
    }
    since = gst_util_get_timestamp();
  }
  return {nullptr, gst_sample_unref};
}

}  // namespace npu::gst
