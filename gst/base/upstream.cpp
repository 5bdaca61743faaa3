#include "gst/base/upstream.h"

#include <gst/base/gstbasesrc.h>
#include <gst/base/gstbasetransform.h>

#include <algorithm>
#include <utility>

namespace npu::gst {
namespace {

void add_peer(GstPad* sink, std::vector<UpstreamPad>& found) {
  Ref<GstPad> peer(gst_pad_get_peer(sink));
  if (!peer || std::ranges::count(found, peer, &UpstreamPad::pad) > 0) return;
  Ref<GstElement> element(gst_pad_get_parent_element(peer.get()));
  found.push_back({std::move(peer), std::move(element)});
}

/// Guesses liveness from the source elements, for when the latency query fails.
bool guess_is_live(GstElement* element) {
  bool has_source = false;
  for (const auto& [pad, owner] : list_upstream(element)) {
    if (!GST_IS_BASE_SRC(owner.get())) continue;
    if (gst_base_src_is_live(GST_BASE_SRC(owner.get())) != FALSE) return true;
    has_source = true;
  }
  gint64 duration = -1;
  gst_pad_peer_query_duration(GST_BASE_TRANSFORM_SINK_PAD(element), GST_FORMAT_TIME, &duration);
  return !has_source && duration <= 0;
}

Orientation to_orientation(GstVideoOrientationMethod method) {
  const auto is_any = [&](std::initializer_list<GstVideoOrientationMethod> methods) {
    return std::ranges::count(methods, method) > 0;
  };
  return {is_any({GST_VIDEO_ORIENTATION_90R, GST_VIDEO_ORIENTATION_90L, GST_VIDEO_ORIENTATION_UL_LR,
                  GST_VIDEO_ORIENTATION_UR_LL}),
          is_any({GST_VIDEO_ORIENTATION_90R, GST_VIDEO_ORIENTATION_180, GST_VIDEO_ORIENTATION_HORIZ,
                  GST_VIDEO_ORIENTATION_UR_LL}),
          is_any({GST_VIDEO_ORIENTATION_90L, GST_VIDEO_ORIENTATION_180, GST_VIDEO_ORIENTATION_VERT,
                  GST_VIDEO_ORIENTATION_UR_LL})};
}

std::optional<Orientation> read_orientation_tag(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  GstVideoOrientationMethod method{};
  if (gst_video_orientation_from_tag(tags, &method) == FALSE) return std::nullopt;
  return to_orientation(method);
}

bool has_passed_tag(GstPad* pad, const Orientation& tagged) {
  for (guint i = 0;; ++i) {
    GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_TAG, i);
    if (event == nullptr) return false;
    const bool is_found = read_orientation_tag(event) == tagged;
    gst_event_unref(event);
    if (is_found) return true;
  }
}

/// The part of the tagged orientation that no videoflip upstream has applied. videoflip leaves the
/// tag unchanged: always with an explicit direction, and in GStreamer 1.22.0 also with auto.
Orientation find_remaining_turn(GstElement* element, const Orientation& tagged) {
  if (tagged == Orientation()) return tagged;
  Orientation undoing;
  for (const auto& [pad, owner] : list_upstream(element)) {
    if (!GST_IS_VIDEO_DIRECTION(owner.get()) || GST_IS_BASE_SRC(owner.get()) ||
        !has_passed_tag(pad.get(), tagged))
      continue;
    GstVideoOrientationMethod method{};
    g_object_get(owner.get(), "video-direction", &method, nullptr);
    if (method == GST_VIDEO_ORIENTATION_AUTO) return {};
    undoing = undoing.then(to_orientation(method).inverse());
  }
  return undoing.then(tagged);
}

}  // namespace

std::vector<UpstreamPad> list_upstream(GstElement* element) {
  std::vector<UpstreamPad> found;
  add_peer(GST_BASE_TRANSFORM_SINK_PAD(element), found);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < found.size(); ++i) {
    gst_pad_forward(
        found[i].pad.get(),
        [](GstPad* sink, gpointer list) {
          add_peer(sink, *static_cast<std::vector<UpstreamPad>*>(list));
          return FALSE;
        },
        &found);
  }
  return found;
}

Ref<GstObject> find_top(GstElement* element) {
  Ref<GstObject> top(GST_OBJECT(gst_object_ref(element)));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  return top;
}

bool Liveness::is_live(GstElement* element) {
  if (answer_) return *answer_;
  GstQuery* query = gst_query_new_latency();
  if (gst_pad_peer_query(GST_BASE_TRANSFORM_SINK_PAD(element), query) != FALSE) {
    gboolean says_live = FALSE;
    gst_query_parse_latency(query, &says_live, nullptr, nullptr);
    answer_ = says_live != FALSE;
  }
  gst_query_unref(query);
  return answer_ ? *answer_ : guess_is_live(element);
}

void OrientationTag::observe(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* stream = nullptr;
    gst_event_parse_stream_start(event, &stream);
    if (std::exchange(stream_, stream) != stream) of_stream_ = of_file_ = remaining_ = std::nullopt;
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    const std::optional<Orientation> tagged = read_orientation_tag(event);
    if (!tagged) return;
    (gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_STREAM ? of_stream_ : of_file_) = tagged;
    remaining_.reset();
  }
}

Orientation OrientationTag::remaining(GstElement* element) {
  if (!remaining_)
    remaining_ =
        find_remaining_turn(element, of_stream_.value_or(of_file_.value_or(Orientation())));
  return *remaining_;
}

}  // namespace npu::gst
