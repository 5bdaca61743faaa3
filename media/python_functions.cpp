// What the Python package needs beyond gst-npu.h: files, videos and drawing.
// python/gstnpu/_media.py is the only caller. A function that fails returns null, and
// npu_media_error() then says why.
#include "media/draw.h"
#include "media/video.h"
#include "runtime/api/guarded.h"
#include "runtime/api/open_model.h"

namespace npu {
namespace {

struct VideoPosition {
  std::int64_t index = -1;  ///< −1 after the last frame.
  std::int64_t pts = -1;    ///< −1 where there is none.
  int width = 0;
  int height = 0;
  const std::uint8_t* rgb = nullptr;
  const NpuResult* result = nullptr;  ///< It is the caller's to free.
};

struct OpenVideo {
  std::string name;
  std::unique_ptr<VideoReader> reader;
  std::optional<TrackedResults> tracks{};
  std::int64_t count = 0;
  std::vector<std::uint8_t> pixels{};
  VideoPosition position{};
};

Annotation to_annotation(const NpuDetection& given) {
  Annotation annotation{{given.class_id,
                         given.score,
                         {given.x, given.y, given.x + given.width, given.y + given.height}},
                        given.label};
  if (given.track >= 0) annotation.track = given.track;
  if (given.text != nullptr) annotation.text = {given.text, given.text_score};
  for (const float* at = given.keypoints; at < given.keypoints + 3 * given.keypoint_count; at += 3)
    annotation.keypoints.push_back({at[0], at[1], at[2]});
  for (const float* at = given.polygon; at < given.polygon + 2 * given.corner_count; at += 2)
    annotation.polygon.push_back({at[0], at[1]});
  for (const NpuAttribute& each : std::span(given.attributes, given.attribute_count))
    annotation.attributes.push_back({each.class_id, each.score, each.label});
  const Rectangle area{given.mask_x, given.mask_y, given.mask_width, given.mask_height};
  if (area.width > 0 && area.height > 0) {
    std::vector<float> logits(static_cast<std::size_t>(area.width) * area.height);
    std::transform(given.mask, given.mask + logits.size(), logits.begin(),
                   [](std::uint8_t mark) { return mark != 0 ? 1.0F : -1.0F; });
    annotation.mask = {to_box(area), area.width, area.height,
                       std::make_shared<const std::vector<float>>(std::move(logits))};
  }
  return annotation;
}

}  // namespace
}  // namespace npu

using npu::OpenVideo;
using npu::api::guarded;

// NOLINTBEGIN(misc-use-internal-linkage): ctypes finds them.
extern "C" {

const char* npu_media_error() {
  return npu::api::last_error.c_str();
}

const NpuResult* npu_media_run_picture(NpuModel* model, const char* path, int wanted,
                                       const NpuThresholds* thresholds) {
  return guarded([&] {
    const npu::Image image = npu::read_image(path, model->preprocessing());
    return model->run(image.frame(), {wanted, thresholds}).release();
  });
}

void* npu_media_open_video(const char* source, int is_uri, int tracks) {
  return guarded([&] {
    auto video = std::make_unique<OpenVideo>(
        is_uri != 0 ? OpenVideo{npu::hide_password(source), npu::open_video_uri(source)}
                    : OpenVideo{source, npu::open_video(source)});
    if (tracks != 0) video->tracks.emplace();
    return video.release();
  });
}

void npu_media_close_video(void* video) {
  delete static_cast<OpenVideo*>(video);
}

/// Runs the next frame whose number is a multiple of `every`. Gives a VideoPosition.
const void* npu_media_run_next(void* opened, std::int64_t every, NpuModel* model, int wanted,
                               const NpuThresholds* thresholds) {
  return guarded([&] {
    OpenVideo& video = *static_cast<OpenVideo*>(opened);
    while (video.reader->advance()) {
      const std::int64_t index = video.count++;
      if (index % every != 0) continue;
      const npu::Frame frame = video.reader->frame();
      const std::optional<std::uint64_t> pts = video.reader->time();
      if (video.tracks) video.tracks->move_to(index, pts);
      video.pixels = npu::pack_pixels(frame, frame.width(), frame.height(), npu::ColorOrder::kRgb);
      return &(video.position = {
                   index, pts ? static_cast<std::int64_t>(*pts) : -1, frame.width(), frame.height(),
                   video.pixels.data(),
                   model->run(frame, {wanted, thresholds, video.tracks ? &*video.tracks : nullptr})
                       .release()});
    }
    video.reader->require_whole(video.name, video.count);
    return &(video.position = {});
  });
}

/// Draws into pixels of blue, green and red with no gaps, and returns them.
const void* npu_media_draw(std::uint8_t* pixels, int width, int height,
                           const NpuDetection* detections, std::size_t count) {
  return guarded([&] {
    npu::check_picture_size(width, height, "the picture");
    std::vector<npu::Annotation> annotations;
    for (const NpuDetection& each : std::span(detections, count)) {
      if (!npu::clip(annotations.emplace_back(npu::to_annotation(each)), width, height))
        annotations.pop_back();
    }
    npu::Image image{width, height, {pixels, pixels + std::ptrdiff_t{3} * width * height}};
    // Loading the fonts takes longer than drawing.
    thread_local const npu::DrawAnnotations kDraw = npu::make_drawing();
    kDraw(annotations, image);
    std::ranges::copy(image.pixels, pixels);
    return pixels;
  });
}
}
// NOLINTEND(misc-use-internal-linkage)
