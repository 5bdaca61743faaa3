#include <algorithm>
#include <array>

#include "gst/base/filter.h"
#include "gst/camera/camera.h"

GST_DEBUG_CATEGORY(npu_debug);

namespace {

gboolean initialize_plugin(GstPlugin* plugin) {
  using namespace npu::gst;  // NOLINT(google-build-using-namespace)
  GST_DEBUG_CATEGORY_INIT(npu_debug, "npu", 0, "The gst-npu elements");
  return static_cast<gboolean>(
      register_camera(plugin) &&
      std::ranges::all_of(std::array{&kInfer, &kNms, &kTrack, &kEvents, &kOverlay, &kExport},
                          [&](const ElementDescription* description) {
                            return register_element(plugin, *description);
                          }));
}

}  // namespace

#define PACKAGE "gst-npu"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, npu,
                  "Runs compiled neural networks on video", initialize_plugin, NPU_VERSION,
                  "Apache 2.0", PACKAGE, NPU_ORIGIN)
