#include <cstdio>

#include "gst/filter.h"
#include "gst/meta.h"
#include "gst/video_frame.h"
#include "runtime/detections/json_line.h"
#include "runtime/support/files.h"

namespace npu::gst {
namespace {

class Export final : public Filter {
 public:
  explicit Export(const Context& context)
      : Filter(context),
        location_(properties().text("location")),
        writes_lines_(!location_.empty() || properties().number("post-messages") == 0) {
    if (location_ == "-") location_.clear();
    if (!location_.empty()) check_writable(location_);
  }

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    require_decoded(buffer, "npuexport");
    const Rectangle picture = visible_picture(buffer, info);
    const auto pts =
        GST_BUFFER_PTS_IS_VALID(buffer) ? std::optional(GST_BUFFER_PTS(buffer)) : std::nullopt;
    JsonLine line =
        JsonLine::for_frame({frames_++, pts, properties().text("stream"), has_detections(buffer)},
                            picture.width, picture.height);
    for (const auto& [detection, label] : read_detections(buffer, picture))
      line.add(detection, label);
    const std::string text = line.text();
    if (writes_lines_) write(text + "\n");
    if (properties().number("post-messages") == 0) return;
    GstStructure* content =
        gst_structure_new("npu-detections", "json", G_TYPE_STRING, text.c_str(), nullptr);
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), content));
  }

  /// A stream with no frames leaves an empty file, and not an earlier run's.
  void finish() override {
    if (writes_lines_) write("");
  }

 private:
  /// The file is opened only now, so that a pipeline which fails to start leaves it as it was.
  void write(const std::string& text) {
    if (!location_.empty() && !file_) file_.reset(std::fopen(location_.c_str(), "we"));
    std::FILE* target = location_.empty() ? stdout : file_.get();
    if (target != nullptr && std::fputs(text.c_str(), target) >= 0 && std::fflush(target) == 0)
      return;
    throw Error(fmt::format("cannot write \"{}\": {}", location_.empty() ? "-" : location_,
                            system_message()),
                "Set location to a file in a folder that exists, is writable and has room.");
  }

  std::string location_;
  bool writes_lines_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::int64_t frames_ = 0;
};

std::vector<GParamSpec*> list_export_properties() {
  return {
      g_param_spec_string(
          "location", "Location",
          "The file to write, or - for standard output, which is the default without post-messages",
          nullptr, kSetWhenStopped),
      g_param_spec_string("stream", "Stream", "A name for each line's \"stream\" field", nullptr,
                          kSetAnyTime),
      g_param_spec_boolean("post-messages", "Post messages",
                           "Posts each line as the \"json\" field of an npu-detections message",
                           FALSE, kSetAnyTime)};
}

}  // namespace

constinit const ElementDescription kExport{"npuexport",
                                           "GstNpuExport",
                                           "Detection exporter",
                                           "Filter/Analyzer/Video",
                                           "Writes each frame's boxes as a line of JSON",
                                           kAnyVideoCaps,
                                           list_export_properties,
                                           start_filter<Export>};

}  // namespace npu::gst
