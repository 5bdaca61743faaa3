#include "gst/export/snapshots.h"

#include <cstring>
#include <utility>

#include "gst/base/filter.h"
#include "gst/base/video_frame.h"
#include "runtime/engine/preprocessor.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

constexpr std::size_t kMostWaitingSnapshots = 8;

std::string encode_snapshot(const std::vector<std::uint8_t>& rgb, int width, int height) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, width, height);
  GstBuffer* buffer = gst_buffer_new_wrapped(g_malloc0(info.size), info.size);
  for (gsize y = 0, row = gsize{3} * width; y < static_cast<gsize>(height); ++y)
    gst_buffer_fill(buffer, y * info.stride[0], &rgb[y * row], row);
  GstCaps* from = gst_video_info_to_caps(&info);
  GstCaps* to = gst_caps_new_empty_simple("image/jpeg");
  GstSample* raw = gst_sample_new(buffer, from, nullptr, nullptr);
  GError* error = nullptr;
  GstSample* encoded = gst_video_convert_sample(raw, to, 10 * GST_SECOND, &error);
  gst_sample_unref(raw);
  gst_caps_unref(to);
  gst_caps_unref(from);
  gst_buffer_unref(buffer);
  const std::string reason = error != nullptr ? error->message : "";
  g_clear_error(&error);
  if (encoded == nullptr) {
    throw Error("GStreamer cannot encode a snapshot: " + reason,
                "Install gstreamer1.0-plugins-good, which has jpegenc.", Error::Kind::kLibrary);
  }
  std::string bytes(gst_buffer_get_size(gst_sample_get_buffer(encoded)), '\0');
  gst_buffer_extract(gst_sample_get_buffer(encoded), 0, bytes.data(), bytes.size());
  gst_sample_unref(encoded);
  return bytes;
}

/// Those that come after the exporter, or are on another branch of its frames.
std::vector<Ref<GstElement>> find_other_overlays(GstElement* exporter) {
  std::vector<Ref<GstElement>> overlays;
  const Ref<GstObject> top = find_top(exporter);
  if (!GST_IS_BIN(top.get())) return overlays;
  GstIterator* elements = gst_bin_iterate_recurse(GST_BIN(top.get()));
  const auto add = [](const GValue* item, gpointer list) {
    if (auto* element = GST_ELEMENT(g_value_get_object(item)); is_kind(element, kOverlay)) {
      static_cast<std::vector<Ref<GstElement>>*>(list)->emplace_back(
          GST_ELEMENT(gst_object_ref(element)));
    }
  };
  while (gst_iterator_foreach(elements, add, &overlays) == GST_ITERATOR_RESYNC)
    gst_iterator_resync(elements);
  gst_iterator_free(elements);
  const std::vector<UpstreamPad> ours = list_upstream(exporter);
  const auto is_ours = [&](const UpstreamPad& each) {
    return std::ranges::count(ours, each.pad, &UpstreamPad::pad) > 0;
  };
  std::erase_if(overlays, [&](const Ref<GstElement>& overlay) {
    return std::ranges::count(ours, overlay, &UpstreamPad::element) > 0 ||
           std::ranges::none_of(list_upstream(overlay.get()), is_ours);
  });
  return overlays;
}

}  // namespace

Snapshots::Snapshots(GstElement* exporter, const std::string& folder, std::uintmax_t most_bytes)
    : exporter_(exporter),
      folder_(folder, most_bytes),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::vector<std::string> Snapshots::list_hidden_classes() {
  std::vector<std::string> classes;
  for (const Ref<GstElement>& overlay : *overlays_) {
    gchar* hide = nullptr;
    g_object_get(overlay.get(), "hide", &hide, nullptr);
    std::ranges::move(split(hide != nullptr ? hide : "", ","), std::back_inserter(classes));
    g_free(hide);
  }
  return classes;
}

void Snapshots::process(GstBuffer* buffer, const GstVideoInfo& info, const Display& display,
                        FrameDetections& detections, const Moment& moment) {
  report_failure(moment.is_live);
  // A branch with an npuoverlay may have been added since.
  if (!overlays_ || !detections.events.empty()) overlays_ = find_other_overlays(exporter_);
  const Rectangle picture = visible_picture(buffer, info);
  const std::vector<Box> covered = hider_.cover(list_hidden_classes(), detections, picture, display,
                                                clock_.advance(buffer, info));
  if (detections.events.empty()) return;
  if (!is_in_plain_memory(exporter_, buffer, info))
    throw Error("snapshots need frames in the system's memory", "Download or convert them first.");
  {
    std::unique_lock lock(mutex_);
    if (moment.is_live && jobs_.size() >= kMostWaitingSnapshots) {
      failure_.emplace("events come faster than their snapshots are saved, so some get none",
                       "Use a faster disk, or fewer classes.", Error::Kind::kWrite);
      return;
    }
    changed_.wait(lock, [&] { return jobs_.size() < kMostWaitingSnapshots; });
  }

  std::vector<std::uint8_t> converted;
  const MappedFrame mapped(buffer, info, GST_MAP_READ);
  const Frame frame = display.upright(mapped.frame(converted));
  Job job{frame.width(), frame.height(),
          pack_pixels(frame, frame.width(), frame.height(), ColorOrder::kRgb)};
  for (const Box& stored : covered) {
    const Box box = UprightMapping(display, picture).to_upright(stored);
    const auto inside = [](float place, int size) {
      return std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(place), 0, size);
    };
    const std::ptrdiff_t left = inside(box.left, job.width);
    for (auto y = inside(box.top, job.height); y < inside(box.bottom + 1, job.height); ++y) {
      std::fill_n(job.rgb.begin() + 3 * (y * job.width + left),
                  3 * (inside(box.right + 1, job.width) - left), kCoverLevel);
    }
  }
  for (VideoEvent& event : detections.events) {
    event.snapshot =
        job.paths.emplace_back(folder_.name(moment.time, moment.frame, job.paths.size(), event));
  }
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

void Snapshots::finish(bool is_live) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
  lock.unlock();
  report_failure(is_live);
}

void Snapshots::flush() {
  overlays_.reset();
  hider_.forget();
}

void Snapshots::report_failure(bool is_live) {
  constexpr gint64 kWarningInterval = gint64{60} * G_USEC_PER_SEC;
  std::unique_lock lock(mutex_);
  const std::optional<Error> failure = std::exchange(failure_, std::nullopt);
  lock.unlock();
  if (failure && !is_live) throw Error(*failure);
  if (!failure || g_get_monotonic_time() < next_warning_) return;
  next_warning_ = g_get_monotonic_time() + kWarningInterval;
  post_warning(exporter_, *failure);
}

/// Lines have named the snapshots that wait, so those are saved even after a request to stop.
void Snapshots::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    const Job& job = jobs_.front();
    lock.unlock();
    std::optional<Error> failure;
    try {
      const std::string jpeg = encode_snapshot(job.rgb, job.width, job.height);
      for (const std::filesystem::path& path : job.paths) folder_.write(path, jpeg);
    } catch (const std::exception&) {
      failure = current_error();
    }
    lock.lock();
    if (failure) failure_ = failure;
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace npu::gst
