#include "tests/gst/rig.h"

#include <algorithm>
#include <tuple>

#include "runtime/format/binary.h"

namespace npu::test {
namespace {

Buffer own(GstBuffer* buffer) {
  return {buffer, gst_buffer_unref};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Region& region) {
  const Rectangle& area = region.area;
  return out << fmt::format("{} {},{} {}x{}", region.label, area.x, area.y, area.width,
                            area.height);
}

std::vector<Region> regions_of(const Buffer& buffer) {
  std::vector<Region> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer.get(), &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto& region = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    regions.push_back({g_quark_to_string(region.roi_type),
                       {static_cast<int>(region.x), static_cast<int>(region.y),
                        static_cast<int>(region.w), static_cast<int>(region.h)}});
  }
  std::ranges::sort(regions, {},
                    [](const Region& region) { return std::tuple(region.area.y, region.area.x); });
  return regions;
}

std::string bytes_of(const Buffer& buffer) {
  std::string bytes(gst_buffer_get_size(buffer.get()), '\0');
  gst_buffer_extract(buffer.get(), 0, bytes.data(), bytes.size());
  return bytes;
}

Rig::Rig(std::string elements, const Model& model) {
  gst_init(nullptr, nullptr);
  // By its path, since GStreamer's scanner cannot load a plugin that is built with sanitizers.
  gst_object_unref(gst_plugin_load_file(NPU_PLUGIN, nullptr));
  for (std::size_t place = 0; (place = elements.find("=MODEL")) != std::string::npos;) {
    elements.replace(place + 1, 5, folder.write("model.npu", serialize_binary(model)));
  }
  harness_ = gst_harness_new_parse(elements.c_str());
  gst_harness_set_live(harness_, FALSE);
  bus_ = gst_bus_new();
  gst_element_set_bus(harness_->element, bus_);
  set_format("RGB", kToySide, kToySide);
}

Rig::~Rig() {
  gst_bus_set_flushing(bus_, TRUE);
  gst_harness_teardown(harness_);
  gst_object_unref(bus_);
}

void Rig::set_format(const std::string& format, int width, int height, const std::string& more) {
  GstCaps* caps = gst_caps_from_string(
      fmt::format(
          "video/x-raw,format={},width={},height={},framerate=25/1,pixel-aspect-ratio=1/1{}",
          format, width, height, more)
          .c_str());
  gst_video_info_from_caps(&info_, caps);
  gst_harness_set_src_caps(harness_, caps);
}

Buffer Rig::make_frame(const std::vector<Patch>& patches, unsigned padding) {
  GstVideoInfo drawn_info;
  gst_video_info_set_format(&drawn_info, GST_VIDEO_FORMAT_RGBx, info_.width, info_.height);
  drawn_info.fps_n = info_.fps_n;
  std::vector<std::uint8_t> pixels(drawn_info.size);
  for (const auto& [area, is_blue] : patches) {
    for (std::ptrdiff_t y = area.y; y < area.y + area.height; ++y) {
      for (int x = area.x; x < area.x + area.width; ++x)
        pixels[4 * (y * info_.width + x) + (is_blue ? 2 : 0)] = 255;
    }
  }
  const Buffer drawn = own(gst_buffer_new_memdup(pixels.data(), pixels.size()));
  GstVideoInfo info = info_;
  GstVideoAlignment alignment{.padding_right = padding};
  gst_video_info_align(&info, &alignment);
  Buffer buffer = own(gst_buffer_new_wrapped(g_malloc0(info.size), info.size));
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                 GST_VIDEO_INFO_N_PLANES(&info), info.offset, info.stride);
  GstVideoFrame source;
  GstVideoFrame target;
  EXPECT_TRUE(gst_video_frame_map(&source, &drawn_info, drawn.get(), GST_MAP_READ));
  EXPECT_TRUE(gst_video_frame_map(&target, &info, buffer.get(), GST_MAP_WRITE));
  GstVideoConverter* converter = gst_video_converter_new(&drawn_info, &info, nullptr);
  gst_video_converter_frame(converter, &source, &target);
  gst_video_converter_free(converter);
  gst_video_frame_unmap(&source);
  gst_video_frame_unmap(&target);
  return buffer;
}

Buffer Rig::push(Buffer buffer) {
  return own(gst_harness_push(harness_, buffer.release()) == GST_FLOW_OK
                 ? gst_harness_pull(harness_)
                 : nullptr);
}

Buffer Rig::push_at(GstClockTime time, const std::vector<Patch>& patches) {
  Buffer frame = make_frame(patches);
  GST_BUFFER_PTS(frame.get()) = time;
  return push(std::move(frame));
}

void Rig::tag_orientation(const char* value) {
  gst_harness_push_event(
      harness_, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, value, nullptr)));
}

void Rig::end_stream() {
  gst_harness_push_event(harness_, gst_event_new_eos());
}

void Rig::flush() {
  gst_harness_push_event(harness_, gst_event_new_flush_start());
  gst_harness_push_event(harness_, gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness_, gst_event_new_segment(&segment));
}

double Rig::statistic(const char* element, const char* field) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(harness_->element), element);
  if (found == nullptr) found = gst_harness_find_element(harness_, element);
  GstStructure* stats = nullptr;
  g_object_get(found, "stats", &stats, nullptr);
  GValue value = G_VALUE_INIT;
  g_value_init(&value, G_TYPE_DOUBLE);
  EXPECT_TRUE(g_value_transform(gst_structure_get_value(stats, field), &value));
  gst_structure_free(stats);
  gst_object_unref(found);
  return g_value_get_double(&value);
}

void Rig::set(const char* element, const char* property, const std::string& value) {
  GstElement* found = gst_harness_find_element(harness_, element);
  gst_util_set_object_arg(G_OBJECT(found), property, value.c_str());
  gst_object_unref(found);
}

std::string Rig::next_message(GstMessageType type) {
  GstMessage* message = gst_bus_pop_filtered(bus_, type);
  if (message == nullptr) return "";
  std::string text;
  if (gst_message_has_name(message, "npu-detections") != FALSE) {
    text = gst_structure_get_string(gst_message_get_structure(message), "json");
  } else if (type == GST_MESSAGE_ELEMENT) {
    gchar* fields = gst_structure_to_string(gst_message_get_structure(message));
    text = fields;
    g_free(fields);
  } else {
    GError* error = nullptr;
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
        message, &error, nullptr);
    text = error->message;
    last_code = {error->domain, error->code};
    g_error_free(error);
  }
  gst_message_unref(message);
  return text;
}

}  // namespace npu::test
