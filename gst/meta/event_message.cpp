#include "gst/meta/event_message.h"

#include "gst/base/filter.h"
#include "runtime/support/text.h"

namespace npu::gst {

void post_event(GstElement* element, const VideoEvent& event) {
  GstStructure* content =
      gst_structure_new("npu-event", "type", G_TYPE_STRING, event.type_name(), nullptr);
  if (!event.name.empty())
    gst_structure_set(content, "name", G_TYPE_STRING, event.name.c_str(), nullptr);
  if (event.track) {
    gst_structure_set(content, "track", G_TYPE_INT, *event.track, "label", G_TYPE_STRING,
                      valid_utf8(event.label).c_str(), nullptr);
  }
  if (event.direction != nullptr)
    gst_structure_set(content, "direction", G_TYPE_STRING, event.direction, nullptr);
  if (event.seconds) gst_structure_set(content, "seconds", G_TYPE_DOUBLE, *event.seconds, nullptr);
  post_message(element, content);
}

}  // namespace npu::gst
