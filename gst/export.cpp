#include "gst/filter.h"
#include "gst/outlet.h"
#include "gst/scene.h"
#include "gst/video_frame.h"
#include "runtime/detections/json_line.h"

namespace npu::gst {
namespace {

class Export final : public Filter {
 public:
  explicit Export(const Context& context) : Filter(context) {
    const std::string location = properties().text("location");
    if (!location.empty() || properties().number("post-messages") == 0)
      outlet_ = open_outlet(location);
    report();
  }

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    require_decoded(buffer, "npuexport");
    const Rectangle picture = visible_picture(buffer, info);
    const Scene scene = read_scene(buffer, picture);
    JsonLine line = JsonLine::for_frame({frames_++, pts_of(buffer), properties().text("stream"),
                                         scene.is_inferred, scene.source_pts},
                                        picture.width, picture.height);
    for (const Annotation& box : scene.boxes) line.add(box);
    const std::string text = line.text();
    if (outlet_) outlet_->write(text);
    report();
    if (properties().number("post-messages") == 0) return;
    GstStructure* content =
        gst_structure_new("npu-detections", "json", G_TYPE_STRING, text.c_str(), nullptr);
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), content));
  }

  void finish() override {
    if (outlet_) outlet_->finish();
    report();
    if (const std::uint64_t dropped = outlet_ ? outlet_->counts().dropped : 0; dropped > 0) {
      post_warning(element(), Error(fmt::format("{} of {} lines were dropped", dropped, frames_),
                                    "The broker was away, or too slow for them."));
    }
  }

 private:
  void report() {
    const auto [sent, dropped] = outlet_ ? outlet_->counts() : Outlet::Counts{};
    properties().publish("stats", gst_structure_new("npuexport-stats", "sent", G_TYPE_UINT64, sent,
                                                    "dropped", G_TYPE_UINT64, dropped, nullptr));
    if (const std::optional<Error> trouble = outlet_ ? outlet_->take_trouble() : std::nullopt)
      post_warning(element(), *trouble);
  }

  std::unique_ptr<Outlet> outlet_;
  std::int64_t frames_ = 0;
};

std::vector<GParamSpec*> list_export_properties() {
  return {g_param_spec_string("location", "Location",
                              "The file to write, mqtt://HOST/TOPIC, or - for standard output, "
                              "which is the default without post-messages",
                              nullptr, kSetWhenStopped),
          g_param_spec_string("stream", "Stream", "A name for each line's \"stream\" field",
                              nullptr, kSetAnyTime),
          g_param_spec_boolean("post-messages", "Post messages",
                               "Posts each line as the \"json\" field of an npu-detections message",
                               FALSE, kSetAnyTime),
          stats_property("Counts of the lines that were sent, and that were dropped")};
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
