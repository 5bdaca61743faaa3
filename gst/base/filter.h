// The GObject side of every element: an in-place GstBaseTransform on raw video.
#pragma once

#include <gst/video/video.h>

#include <atomic>
#include <memory>
#include <vector>

#include "gst/base/properties.h"
#include "runtime/preprocess/orientation.h"
#include "runtime/support/error.h"

GST_DEBUG_CATEGORY_EXTERN(npu_debug);
#define GST_CAT_DEFAULT npu_debug

namespace npu::gst {

/// The name of npucamera's downstream event, whose field "online" is a boolean.
inline constexpr const char* kCameraEvent = "npu-camera";

/// For a fault that keeps an element from starting.
void post_error(GstElement* element, const Error& error);
void post_warning(GstElement* element, const Error& error);
/// Takes ownership of the structure.
void post_message(GstElement* element, GstStructure* content);
/// Warns of a change that cannot be made while playing, after which the element goes on as it was.
void warn_of_refusal(GstElement* element, const Error& error);

/// What an element does between starting and stopping. An Error that it throws, from its
/// constructor too, goes to the bus and stops the stream.
class Filter {
 public:
  struct Context {
    GstElement* element;
    Properties& properties;
    std::atomic<GstClockTime>& latency;  ///< What the element adds, for the latency query.
  };

  explicit Filter(const Context& context)
      : element_(context.element), properties_(context.properties) {}
  virtual ~Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;

  /// The buffer's metadata is writable. Its memory is copied if it is mapped for writing and
  /// shared.
  virtual void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display) = 0;
  /// Is called at the end of the stream.
  virtual void finish() {}
  /// Is called after a seek or at the start of another stream, to forget the frames before.
  virtual void flush() {}
  /// Is called, in step with the frames, when an npucamera upstream has lost or found its camera.
  virtual void note_camera(bool /*is_online*/) {}
  /// Fills in the `tensors` field of the output's caps, where an element downstream asks for it.
  virtual void announce_tensors(GstStructure* /*caps*/) {}

 protected:
  [[nodiscard]] GstElement* element() const { return element_; }
  [[nodiscard]] Properties& properties() const { return properties_; }
  /// Whether a seek or a change of state is waiting for the streaming thread.
  [[nodiscard]] bool is_stopping() const;

 private:
  GstElement* element_;
  Properties& properties_;
};

struct ElementDescription {
  const char* name;
  const char* type_name;
  const char* title;
  const char* classification;
  const char* summary;
  bool reads_pixels;  ///< An element that reads only metadata takes any kind of video memory.
  std::vector<GParamSpec*> (*list_properties)();
  std::unique_ptr<Filter> (*start)(const Filter::Context&);
  /// Sees each query on its way downstream, on any thread, and returns whether it may go on.
  /// May be null.
  bool (*observe_query)(GstQuery*, Properties&) = nullptr;
  bool gives_tensors = false;
  /// Takes secrets out of a property's value before it is shown. May be null.
  void (*redact)(std::string_view name, GValue* value) = nullptr;
};

inline bool is_kind(GstElement* element, const ElementDescription& kind) {
  return element != nullptr && G_OBJECT_TYPE_NAME(element) == std::string_view(kind.type_name);
}

template <typename Kind>
std::unique_ptr<Filter> start_filter(const Filter::Context& context) {
  return std::make_unique<Kind>(context);
}

inline constexpr auto kSetWhenStopped = static_cast<GParamFlags>(
    G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY);
inline constexpr auto kSetAnyTime = static_cast<GParamFlags>(
    G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING);

inline GParamSpec* stats_property(const char* summary) {
  return g_param_spec_boxed("stats", "Statistics", summary, GST_TYPE_STRUCTURE,
                            static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

/// The description must outlive the plugin.
bool register_element(GstPlugin* plugin, const ElementDescription& description);

extern const ElementDescription kInfer;
extern const ElementDescription kNms;
extern const ElementDescription kTrack;
extern const ElementDescription kEvents;
extern const ElementDescription kOverlay;
extern const ElementDescription kExport;

}  // namespace npu::gst
