// The plugin's half of npu_read_buffer().
#include "gst/meta/frame_detections.h"
#include "runtime/api/answers.h"

namespace npu::gst {
namespace {

const NpuResult* read_buffer(const void* given) noexcept try {
  // Reading may renumber regions, which needs a buffer of our own. The copy shares the pixels.
  const std::unique_ptr<GstBuffer, void (*)(GstBuffer*)> buffer(
      gst_buffer_copy(static_cast<const GstBuffer*>(given)),
      [](GstBuffer* copy) { gst_buffer_unref(copy); });
  auto result = std::make_unique<api::Result>();
  const Rectangle picture = picture_of_detections(buffer.get());
  const FrameDetections detections = read_detections(buffer.get(), picture);
  for (const Annotation& each : detections.boxes) result->add_detection(each);
  for (const VideoEvent& each : detections.events) result->add_event(each);
  return result.release();
} catch (const std::exception&) {
  return nullptr;
}

void release_result(const NpuResult* result) {
  delete static_cast<const api::Result*>(result);
}

}  // namespace
}  // namespace npu::gst

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): dlsym() finds it.
extern "C" [[gnu::visibility("default")]] const npu::api::BufferReader gst_npu_buffer_reader{
    sizeof(NpuDetection), npu::gst::read_buffer, npu::gst::release_result};
