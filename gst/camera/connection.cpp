#include "gst/camera/connection.h"

#include <utility>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

std::string take_text(GError* error) {
  std::string text = error->message;
  g_error_free(error);
  while (text.ends_with('.')) text.pop_back();
  return text;
}

/// Packets that UDP loses spoil the frames up to the next key frame, and the usual latency is 2 s.
void tune_source(GstElement* /*decoder*/, GstElement* source, gpointer /*data*/) {
  if (G_OBJECT_TYPE_NAME(source) != std::string_view("GstRTSPSrc")) return;
  gst_util_set_object_arg(G_OBJECT(source), "protocols", "tcp");
  gst_util_set_object_arg(G_OBJECT(source), "latency", "200");
}

void require_source_for(const std::string& uri) {
  const char* scheme = g_uri_peek_scheme(uri.c_str());
  if (scheme != nullptr && gst_uri_is_valid(uri.c_str()) != FALSE &&
      gst_uri_protocol_is_supported(GST_URI_SRC, scheme) != FALSE)
    return;
  throw Error(fmt::format("no element reads the uri \"{}\"", hide_password(uri)),
              "Write it as rtsp://HOST/PATH or v4l2:///dev/video0. Those two need "
              "gstreamer1.0-plugins-good.");
}

}  // namespace

CameraConnection::CameraConnection(const std::string& uri, const std::string& elements) {
  if (uri.empty() == elements.empty())
    throw Error("npucamera needs either uri or source", "Set one, as uri=rtsp://HOST/PATH.");
  if (!uri.empty()) require_source_for(uri);
  const std::string description =
      (uri.empty() ? elements + " ! decodebin" : "uridecodebin name=npu-decoder") +
      " ! appsink name=npu-frames caps=video/x-raw max-buffers=1 drop=true "
      "enable-last-sample=false";
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) {
    throw Error(
        "npucamera cannot make its source: " + hide_password(take_text(error)),
        "Give elements as gst-launch-1.0 takes them, as source=\"v4l2src device=/dev/video0\".");
  }
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(parsed)));
  sink_.reset(gst_bin_get_by_name(GST_BIN(parsed), "npu-frames"));
  if (uri.empty()) return;
  const Ref<GstElement> decoder(gst_bin_get_by_name(GST_BIN(parsed), "npu-decoder"));
  g_object_set(decoder.get(), "uri", uri.c_str(), nullptr);
  g_signal_connect(decoder.get(), "source-setup", G_CALLBACK(tune_source), nullptr);
}

CameraConnection::~CameraConnection() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

Sample CameraConnection::pull(GstClockTime patience) {
  if (!std::exchange(is_started_, true)) gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  // This also drops the messages of other kinds.
  constexpr auto kHeard =
      static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_EOS | GST_MESSAGE_LATENCY);
  while (GstMessage* message = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), kHeard)) {
    const GstMessageType type = GST_MESSAGE_TYPE(message);
    GError* error = nullptr;
    if (type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, nullptr);
    gst_message_unref(message);
    if (type != GST_MESSAGE_LATENCY)
      throw Error(error != nullptr ? hide_password(take_text(error)) : "its stream has ended", "");
    gst_bin_recalculate_latency(GST_BIN(pipeline_.get()));
  }
  const GstClockTime start = gst_util_get_timestamp();
  GstSample* sample = nullptr;
  g_signal_emit_by_name(sink_.get(), "try-pull-sample", patience, &sample);
  // A sink that has not started, or has ended, does not wait.
  if (sample == nullptr && gst_util_get_timestamp() - start < patience / 2)
    g_usleep(patience / GST_USECOND);
  return {sample, gst_sample_unref};
}

}  // namespace npu::gst
