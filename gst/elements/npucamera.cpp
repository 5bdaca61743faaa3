// The GObject side of the one element that is no filter.
#include <gst/base/gstpushsrc.h>

#include "gst/base/filter.h"
#include "gst/camera/camera.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

struct CameraState {
  Properties properties;
  std::optional<Camera> camera;
  std::atomic<bool> is_interrupted = false;
};

struct CameraInstance {
  GstPushSrc parent;
  CameraState* state;
};

CameraState& camera_of(gpointer object) {
  return *static_cast<CameraInstance*>(object)->state;
}

gboolean start_camera(GstBaseSrc* element) try {
  camera_of(element).camera.emplace(element, camera_of(element).properties);
  return TRUE;
} catch (const std::exception&) {
  post_error(GST_ELEMENT(element), current_error());
  return FALSE;
}

/// Each connection has times of its own, so a frame gets the running time at which it arrives.
GstFlowReturn create_frame(GstPushSrc* element, GstBuffer** buffer) try {
  CameraState& state = camera_of(element);
  const Sample sample = state.camera->next_frame(state.is_interrupted);
  if (!sample) return GST_FLOW_FLUSHING;
  if (gst_base_src_set_caps(GST_BASE_SRC(element), gst_sample_get_caps(sample.get())) == FALSE)
    return GST_FLOW_NOT_NEGOTIATED;
  *buffer = gst_buffer_copy(gst_sample_get_buffer(sample.get()));
  GST_BUFFER_DTS(*buffer) = GST_BUFFER_PTS(*buffer) =
      gst_element_get_current_running_time(GST_ELEMENT(element));
  return GST_FLOW_OK;
} catch (const std::exception&) {
  post_error(GST_ELEMENT(element), current_error());
  return GST_FLOW_ERROR;
}

void initialize_camera(GTypeInstance* instance, gpointer /*type_class*/) {
  reinterpret_cast<CameraInstance*>(instance)->state = new CameraState;
  gst_base_src_set_live(GST_BASE_SRC(instance), TRUE);
  gst_base_src_set_format(GST_BASE_SRC(instance), GST_FORMAT_TIME);
}

void install_camera_properties(GObjectClass* object) {
  object->set_property = [](GObject* self, guint /*id*/, const GValue* value,
                            GParamSpec* property) {
    camera_of(self).properties.set(property->name, value);
  };
  object->get_property = [](GObject* self, guint /*id*/, GValue* value, GParamSpec* property) {
    camera_of(self).properties.get(property->name, value);
    if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value) != nullptr)
      g_value_set_string(value, hide_password(g_value_get_string(value)).c_str());
  };
  guint id = 0;
  for (GParamSpec* property :
       {g_param_spec_string("uri", "URI", "The camera, as rtsp://HOST/PATH or v4l2:///dev/video0",
                            nullptr, kSetWhenStopped),
        g_param_spec_string("source", "Source",
                            "In place of uri: elements as gst-launch-1.0 takes them", nullptr,
                            kSetWhenStopped),
        g_param_spec_float("timeout", "Timeout",
                           "The seconds without a frame after which the camera counts as frozen",
                           0.1F, 3600, 5, kSetAnyTime),
        stats_property("Whether the camera is online, and the count of its outages")})
    g_object_class_install_property(object, ++id, property);
}

void initialize_camera_class(gpointer type_class, gpointer /*data*/) {
  auto* object = G_OBJECT_CLASS(type_class);
  object->finalize = [](GObject* self) {
    delete &camera_of(self);
    G_OBJECT_CLASS(g_type_class_peek(GST_TYPE_PUSH_SRC))->finalize(self);
  };
  install_camera_properties(object);

  auto* element = GST_ELEMENT_CLASS(type_class);
  gst_element_class_set_static_metadata(
      element, "Reconnecting camera", "Source/Video",
      "Decodes a camera, and connects again whenever it freezes or goes away",
      "The gst-npu project");
  GstCaps* caps = gst_caps_new_empty_simple("video/x-raw");
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);

  auto* base = GST_BASE_SRC_CLASS(type_class);
  base->start = start_camera;
  base->stop = [](GstBaseSrc* self) -> gboolean {
    camera_of(self).camera.reset();
    return TRUE;
  };
  // The camera decides the caps.
  base->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };
  base->unlock = [](GstBaseSrc* self) -> gboolean {
    camera_of(self).is_interrupted = true;
    return TRUE;
  };
  base->unlock_stop = [](GstBaseSrc* self) -> gboolean {
    camera_of(self).is_interrupted = false;
    return TRUE;
  };
  GST_PUSH_SRC_CLASS(type_class)->create = create_frame;
}

}  // namespace

bool register_camera(GstPlugin* plugin) {
  const GType type = g_type_register_static_simple(
      GST_TYPE_PUSH_SRC, "GstNpuCamera", sizeof(GstPushSrcClass), initialize_camera_class,
      sizeof(CameraInstance), initialize_camera, G_TYPE_FLAG_NONE);
  return gst_element_register(plugin, "npucamera", GST_RANK_NONE, type) != FALSE;
}

}  // namespace npu::gst
