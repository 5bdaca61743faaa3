#include "gst/meta.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

/// A meta that shares a C++ object between the copies of a buffer.
template <typename Payload>
struct SharedMeta {
  GstMeta base;
  std::shared_ptr<const Payload> payload;

  static const GstMetaInfo* info() {
    static const GstMetaInfo* const kInfo = [] {
      std::array<const gchar*, 4> tags = {GST_META_TAG_VIDEO_STR,
                                          GST_META_TAG_VIDEO_ORIENTATION_STR,
                                          GST_META_TAG_VIDEO_SIZE_STR, nullptr};
      const GType api =
          gst_meta_api_type_register((std::string(Payload::kName) + "API").c_str(), tags.data());
      return gst_meta_register(api, Payload::kName, sizeof(SharedMeta), construct, destroy, copy);
    }();
    return kInfo;
  }

  static void attach(GstBuffer* buffer, std::shared_ptr<const Payload> shared) {
    from(gst_buffer_add_meta(buffer, info(), nullptr))->payload = std::move(shared);
  }

  static std::vector<std::shared_ptr<const Payload>> find_all(GstBuffer* buffer) {
    std::vector<std::shared_ptr<const Payload>> all;
    gpointer state = nullptr;
    while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &state, info()->api))
      all.push_back(from(meta)->payload);
    return all;
  }

 private:
  static SharedMeta* from(GstMeta* meta) { return reinterpret_cast<SharedMeta*>(meta); }

  static gboolean construct(GstMeta* meta, gpointer /*parameters*/, GstBuffer* /*buffer*/) {
    std::construct_at(&from(meta)->payload);
    return TRUE;
  }

  static void destroy(GstMeta* meta, GstBuffer* /*buffer*/) {
    std::destroy_at(&from(meta)->payload);
  }

  /// A payload knows the size of the picture that it was made for, so scaling changes nothing.
  static gboolean copy(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark kind,
                       gpointer /*data*/) {
    if (!GST_META_TRANSFORM_IS_COPY(kind) && !GST_VIDEO_META_TRANSFORM_IS_SCALE(kind)) return FALSE;
    attach(target, from(meta)->payload);
    return TRUE;
  }
};

struct Tensors {
  static constexpr const char* kName = "GstNpuTensorsMeta";
  std::shared_ptr<const Results> results;
};

/// What a region of interest cannot hold or, in some versions of GStreamer, loses when it is
/// scaled.
struct ExactBoxes {
  static constexpr const char* kName = "GstNpuBoxesMeta";
  Rectangle picture;
  std::map<int, Detection> by_region;
};

/// The whole pixels that cover the box.
Box covering(const Box& box) {
  return {std::floor(box.left), std::floor(box.top), std::ceil(box.right), std::ceil(box.bottom)};
}

std::vector<GstVideoRegionOfInterestMeta*> find_regions(GstBuffer* buffer) {
  std::vector<GstVideoRegionOfInterestMeta*> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    regions.push_back(reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta));
  }
  return regions;
}

void restore_exact(const ExactBoxes& exact, int region, const Rectangle& picture,
                   Detection& detection) {
  const auto found = exact.by_region.find(region);
  if (found == exact.by_region.end()) return;
  const auto scaled = [&](const Box& box) { return rescaled(box, exact.picture, picture); };
  const Box whole = scaled(covering(found->second.box));
  const Box seen = detection.box;
  // Scaling rounds the corner and the size down.
  const float slack =
      exact.picture.width == picture.width && exact.picture.height == picture.height ? 0 : 2;
  const bool is_unmoved =
      std::max({std::abs(whole.left - seen.left), std::abs(whole.top - seen.top),
                std::abs(whole.right - seen.right), std::abs(whole.bottom - seen.bottom)}) <= slack;
  detection = {found->second.class_id, found->second.score,
               is_unmoved ? scaled(found->second.box) : seen};
}

}  // namespace

Box rescaled(const Box& box, const Rectangle& from, const Rectangle& to) {
  const auto x = [&](float value) {
    return static_cast<float>(double{value} * to.width / from.width);
  };
  const auto y = [&](float value) {
    return static_cast<float>(double{value} * to.height / from.height);
  };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

void attach_results(GstBuffer* buffer, std::shared_ptr<const Results> results) {
  SharedMeta<Tensors>::attach(buffer, std::make_shared<Tensors>(Tensors{std::move(results)}));
}

std::shared_ptr<const Results> find_results(GstBuffer* buffer) {
  const auto all = SharedMeta<Tensors>::find_all(buffer);
  return all.empty() ? nullptr : all.back()->results;
}

void attach_detections(GstBuffer* buffer, const std::vector<Annotation>& annotations,
                       const Rectangle& picture) {
  int id = 0;
  for (const GstVideoRegionOfInterestMeta* region : find_regions(buffer))
    id = std::max(id, region->id + 1);
  const auto exact = std::make_shared<ExactBoxes>(ExactBoxes{picture, {}});
  for (const auto& [detection, label] : annotations) {
    const Box box = covering(detection.box);
    GstVideoRegionOfInterestMeta* region = gst_buffer_add_video_region_of_interest_meta(
        buffer, valid_utf8(label).c_str(), static_cast<guint>(box.left),
        static_cast<guint>(box.top), static_cast<guint>(box.width()),
        static_cast<guint>(box.height()));
    region->id = id++;
    region->parent_id = -1;
    gst_video_region_of_interest_meta_add_param(
        region, gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, double{detection.score},
                                  "label_id", G_TYPE_INT, detection.class_id, nullptr));
    exact->by_region[region->id] = detection;
  }
  SharedMeta<ExactBoxes>::attach(buffer, exact);
}

bool has_detections(GstBuffer* buffer) {
  return !SharedMeta<ExactBoxes>::find_all(buffer).empty() || !find_regions(buffer).empty();
}

void require_decoded(GstBuffer* buffer, const char* element) {
  if (has_detections(buffer) || !find_results(buffer)) return;
  throw Error(fmt::format("{} got a frame with tensors, but no boxes", element),
              "Put npunms between npuinfer and it.");
}

std::vector<Annotation> read_detections(GstBuffer* buffer, const Rectangle& picture) {
  const auto all_exact = SharedMeta<ExactBoxes>::find_all(buffer);
  std::vector<Annotation> annotations;
  for (GstVideoRegionOfInterestMeta* region : find_regions(buffer)) {
    const auto within = [](double value, int size) {
      return static_cast<float>(std::min<double>(value, size));
    };
    Detection detection{-1,
                        -1,
                        {within(region->x, picture.width), within(region->y, picture.height),
                         within(1.0 * region->x + region->w, picture.width),
                         within(1.0 * region->y + region->h, picture.height)}};
    for (const auto& exact : all_exact) restore_exact(*exact, region->id, picture, detection);
    if (const GstStructure* stated =
            gst_video_region_of_interest_meta_get_param(region, "detection")) {
      double score = detection.score;
      gst_structure_get_double(stated, "confidence", &score);
      gst_structure_get_int(stated, "label_id", &detection.class_id);
      if (std::abs(score) < 1e6) detection.score = static_cast<float>(score);
    }
    const char* label = g_quark_to_string(region->roi_type);
    annotations.push_back({detection, label == nullptr ? "" : label});
  }
  return annotations;
}

}  // namespace npu::gst
