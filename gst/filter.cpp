#include "gst/filter.h"

#include <gst/base/gstbasetransform.h>

#include "runtime/support/text.h"

namespace npu::gst {
namespace {

struct State {
  Properties properties;
  std::unique_ptr<Filter> filter;
  GstVideoInfo info{};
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

std::string word_error(const Error& error) {
  return valid_utf8(fmt::format("{}. {}", error.what(), error.advice()));
}

/// Nothing may be thrown through GStreamer's C frames.
template <typename Work>
gboolean report_failure(GstBaseTransform* element, const Work& work) {
  try {
    work();
    return TRUE;
  } catch (const Error& error) {
    GST_ELEMENT_ERROR(element, RESOURCE, FAILED, ("%s", word_error(error).c_str()), (nullptr));
  } catch (const std::exception& error) {
    GST_ELEMENT_ERROR(element, LIBRARY, FAILED, ("%s", error.what()), (nullptr));
  }
  return FALSE;
}

const ElementDescription& description_of(GstBaseTransform* element) {
  return *reinterpret_cast<Class*>(G_OBJECT_GET_CLASS(element))->description;
}

gboolean start(GstBaseTransform* element) {
  const ElementDescription& description = description_of(element);
  State& state = state_of(element);
  return report_failure(
      element, [&] { state.filter = description.start({GST_ELEMENT(element), state.properties}); });
}

gboolean stop(GstBaseTransform* element) {
  state_of(element).filter.reset();
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*same*/) {
  return gst_video_info_from_caps(&state_of(element).info, caps);
}

GstFlowReturn transform(GstBaseTransform* element, GstBuffer* buffer) {
  State& state = state_of(element);
  return report_failure(element, [&] { state.filter->process(buffer, state.info); }) != FALSE
             ? GST_FLOW_OK
             : GST_FLOW_ERROR;
}

gboolean handle_event(GstBaseTransform* element, GstEvent* event) {
  if (Filter* filter =
          GST_EVENT_TYPE(event) == GST_EVENT_EOS ? state_of(element).filter.get() : nullptr) {
    report_failure(element, [&] { filter->finish(); });
  }
  return base_class()->sink_event(element, event);
}

gboolean handle_query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  const auto overhear = description_of(element).overhear;
  if (overhear != nullptr && direction == GST_PAD_SINK)
    overhear(query, state_of(element).properties);
  return base_class()->query(element, direction, query);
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
  };
  guint id = 0;
  for (GParamSpec* property : description->list_properties())
    g_object_class_install_property(object, ++id, property);

  auto* element = GST_ELEMENT_CLASS(type_class);
  gst_element_class_set_static_metadata(element, description->title, description->classification,
                                        description->summary, "The gst-npu project");
  GstCaps* caps = gst_caps_from_string(description->caps);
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
}

}  // namespace

void Filter::warn(const Error& error) const {
  GST_ELEMENT_WARNING(element_, RESOURCE, FAILED,
                      ("%s The element goes on as it was.", word_error(error).c_str()), (nullptr));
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
