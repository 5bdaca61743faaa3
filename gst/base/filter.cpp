#include "gst/base/filter.h"

#include <gst/base/gstbasetransform.h>

#include "gst/base/upstream.h"
#include "gst/base/video_frame.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

struct State {
  Properties properties;
  std::unique_ptr<Filter> filter;
  GstVideoInfo info{};
  OrientationTag orientation;
  std::atomic<GstClockTime> latency = 0;
};

struct Instance {
  GstBaseTransform parent;
  State* state;
};

struct Class {
  GstBaseTransformClass parent;
  const ElementDescription* description;
};

State& state_of(gpointer object) {
  return *static_cast<Instance*>(object)->state;
}

GstBaseTransformClass* base_class() {
  return static_cast<GstBaseTransformClass*>(g_type_class_peek(GST_TYPE_BASE_TRANSFORM));
}

/// GStreamer's domain and code for a kind of error. Others are put down to the element's settings,
/// or to the stream where they are met in a frame.
std::pair<GQuark, int> classify(Error::Kind kind, bool is_streaming) {
  using enum Error::Kind;
  switch (kind) {
    case kNotFound:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case kOpenRead:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ};
    case kBadContent:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
    case kOpenWrite:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE};
    case kWrite:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
    case kNoSpace:
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
    case kLibrary:
      return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT};
    default:
      if (is_streaming) return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS};
  }
}

void post(GstElement* element, GstMessageType type, const Error& error, bool is_streaming) {
  const auto [domain, code] = classify(error.kind(), is_streaming);
  const std::string text = valid_utf8(fmt::format("{}. {}", error.what(), error.advice()));
  GST_WARNING_OBJECT(element, "%s: %s", gst_message_type_get_name(type), text.c_str());
  gst_element_message_full(element, type, domain, code, g_strdup(text.c_str()), nullptr, __FILE__,
                           GST_FUNCTION, __LINE__);
}

/// Nothing may be thrown through GStreamer's C frames.
template <typename Work>
gboolean report_failure(GstBaseTransform* element, const Work& work) try {
  work();
  return TRUE;
} catch (const std::exception&) {
  post(GST_ELEMENT(element), GST_MESSAGE_ERROR, current_error(),
       state_of(element).filter != nullptr);
  return FALSE;
}

const ElementDescription& description_of(GstBaseTransform* element) {
  return *reinterpret_cast<Class*>(G_OBJECT_GET_CLASS(element))->description;
}

gboolean start(GstBaseTransform* element) {
  const ElementDescription& description = description_of(element);
  State& state = state_of(element);
  return report_failure(element, [&] {
    state.filter = description.start({GST_ELEMENT(element), state.properties, state.latency});
  });
}

gboolean stop(GstBaseTransform* element) {
  state_of(element).filter.reset();
  state_of(element).orientation = {};
  state_of(element).latency = 0;
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*same*/) {
  return gst_video_info_from_caps(&state_of(element).info, caps);
}

GstFlowReturn transform(GstBaseTransform* element, GstBuffer* buffer) {
  State& state = state_of(element);
  const Display display(state.orientation.remaining(GST_ELEMENT(element)),
                        1.0 * state.info.par_n / state.info.par_d);
  return report_failure(element, [&] { state.filter->process(buffer, state.info, display); }) !=
                 FALSE
             ? GST_FLOW_OK
             : GST_FLOW_ERROR;
}

gboolean handle_event(GstBaseTransform* element, GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  state_of(element).orientation.observe(event);
  const bool restarts = type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START;
  // These are in step with the buffers, so the filter cannot go meanwhile.
  if (Filter* filter = restarts || type == GST_EVENT_EOS ? state_of(element).filter.get() : nullptr)
    report_failure(element, [&] { restarts ? filter->flush() : filter->finish(); });
  if (gboolean is_online = FALSE;
      type == GST_EVENT_CUSTOM_DOWNSTREAM && gst_event_has_name(event, kCameraEvent) != FALSE &&
      gst_structure_get_boolean(gst_event_get_structure(event), "online", &is_online) != FALSE)
    report_failure(element, [&] { state_of(element).filter->note_camera(is_online != FALSE); });
  return base_class()->sink_event(element, event);
}

/// Upstream is not asked for the tensors that this element gives.
GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* caps,
                        GstCaps* filter) {
  GstCaps* other = gst_caps_copy(caps);
  for (guint i = 0; direction == GST_PAD_SRC && i < gst_caps_get_size(other); ++i)
    gst_structure_remove_field(gst_caps_get_structure(other, i), "tensors");
  GstCaps* filtered = base_class()->transform_caps(element, direction, other, filter);
  gst_caps_unref(other);
  return filtered;
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* caps,
                     GstCaps* other) {
  other = gst_caps_make_writable(gst_caps_truncate(other));
  GstStructure* fields = gst_caps_get_structure(other, 0);
  if (direction == GST_PAD_SINK && gst_structure_has_field(fields, "tensors") != FALSE)
    state_of(element).filter->announce_tensors(fields);
  return base_class()->fixate_caps(element, direction, caps, other);
}

gboolean handle_query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  const auto observe_query = description_of(element).observe_query;
  if (observe_query != nullptr && direction == GST_PAD_SINK &&
      !observe_query(query, state_of(element).properties))
    return FALSE;
  if (base_class()->query(element, direction, query) == FALSE) return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && direction == GST_PAD_SRC) {
    gboolean is_live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &is_live, &least, &most);
    const GstClockTime own = state_of(element).latency;
    gst_query_set_latency(query, is_live, least + own,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  }
  return TRUE;
}

void initialize_instance(GTypeInstance* instance, gpointer /*type_class*/) {
  reinterpret_cast<Instance*>(instance)->state = new State;
}

void finalize(GObject* object) {
  delete &state_of(object);
  G_OBJECT_CLASS(base_class())->finalize(object);
}

void initialize_class(gpointer type_class, gpointer data) {
  const auto* description = static_cast<const ElementDescription*>(data);
  static_cast<Class*>(type_class)->description = description;

  auto* object = G_OBJECT_CLASS(type_class);
  object->finalize = finalize;
  object->set_property = [](GObject* self, guint /*id*/, const GValue* value,
                            GParamSpec* property) {
    state_of(self).properties.set(property->name, value);
  };
  object->get_property = [](GObject* self, guint /*id*/, GValue* value, GParamSpec* property) {
    state_of(self).properties.get(property->name, value);
    if (const auto redact = description_of(GST_BASE_TRANSFORM(self)).redact)
      redact(property->name, value);
  };
  guint id = 0;
  for (GParamSpec* property : description->list_properties())
    g_object_class_install_property(object, ++id, property);

  auto* element = GST_ELEMENT_CLASS(type_class);
  gst_element_class_set_static_metadata(element, description->title, description->classification,
                                        description->summary, "The gst-npu project");
  GstCaps* caps =
      description->reads_pixels ? make_pixel_caps() : gst_caps_from_string("video/x-raw(ANY)");
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);

  auto* base = GST_BASE_TRANSFORM_CLASS(type_class);
  base->start = start;
  base->stop = stop;
  base->set_caps = set_caps;
  base->transform_ip = transform;
  base->sink_event = handle_event;
  base->query = handle_query;
  if (description->gives_tensors) {
    base->transform_caps = transform_caps;
    base->fixate_caps = fixate_caps;
  }
}

}  // namespace

bool Filter::is_stopping() const {
  return GST_PAD_IS_FLUSHING(GST_BASE_TRANSFORM_SRC_PAD(element()));
}

void post_error(GstElement* element, const Error& error) {
  post(element, GST_MESSAGE_ERROR, error, false);
}

void post_message(GstElement* element, GstStructure* content) {
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), content));
}

void post_warning(GstElement* element, const Error& error) {
  post(element, GST_MESSAGE_WARNING, error, false);
}

void warn_of_refusal(GstElement* element, const Error& error) {
  post_warning(element, Error(error.what(), error.advice() + " The element goes on as it was.",
                              error.kind()));
}

bool register_element(GstPlugin* plugin, const ElementDescription& description) {
  const GTypeInfo info{.class_size = sizeof(Class),
                       .class_init = initialize_class,
                       .class_data = &description,
                       .instance_size = sizeof(Instance),
                       .instance_init = initialize_instance};
  const GType type = g_type_register_static(GST_TYPE_BASE_TRANSFORM, description.type_name, &info,
                                            G_TYPE_FLAG_NONE);
  return gst_element_register(plugin, description.name, GST_RANK_NONE, type) != FALSE;
}

}  // namespace npu::gst
