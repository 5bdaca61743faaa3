#include "gst/scene.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "gst/analytics.h"
#include "gst/inference.h"
#include "runtime/detections/suppression.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

using Region = GstVideoRegionOfInterestMeta;

/// New ids follow the largest one below this.
constexpr int kLargestId = 1 << 30;
constexpr Box kAnyPicture = {0, 0, 1 << 30, 1 << 30};

/// What a region of interest cannot hold or, in some versions of GStreamer, loses when it is
/// scaled.
struct WrittenScene {
  static constexpr const char* kName = "GstNpuSceneMeta";
  Scene scene;
  AnalyticsLedger analytics;

  static void follow_scaling(GstBuffer* source, GstBuffer* target, const Mapping& step);
};
using SceneMeta = SharedMeta<WrittenScene>;

/// The whole pixels that cover the box.
Box covering(const Box& box) {
  return {std::floor(box.left), std::floor(box.top), std::ceil(box.right), std::ceil(box.bottom)};
}

std::vector<Region*> find_regions(GstBuffer* buffer) {
  std::vector<Region*> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    regions.push_back(reinterpret_cast<Region*>(meta));
  }
  return regions;
}

void place_region(const Box& box, Region& region) {
  const Box whole = covering(box);
  region.x = static_cast<guint>(whole.left);
  region.y = static_cast<guint>(whole.top);
  region.w = static_cast<guint>(whole.width());
  region.h = static_cast<guint>(whole.height());
}

Box box_of(const Region& region) {
  const auto number = [](double value) { return static_cast<float>(value); };
  return {number(region.x), number(region.y), number(1.0 * region.x + region.w),
          number(1.0 * region.y + region.h)};
}

/// The regions were scaled just before this meta, and in their order. GStreamer leaves a scaler's
/// borders out of account, and 1.22 also drops their parameters.
void WrittenScene::follow_scaling(GstBuffer* source, GstBuffer* target, const Mapping& step) {
  const std::vector<Region*> before = find_regions(source);
  const std::vector<Region*> after = find_regions(target);
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    if (after[i]->id != before[i]->id) return;
    if (step.shift_x != 0 || step.shift_y != 0)
      place_region(intersect(step(box_of(*before[i])), kAnyPicture), *after[i]);
    if (after[i]->params != nullptr) continue;
    for (const GList* item = before[i]->params; item != nullptr; item = item->next) {
      gst_video_region_of_interest_meta_add_param(
          after[i], gst_structure_copy(static_cast<const GstStructure*>(item->data)));
    }
  }
}

std::map<int, const Annotation*> index_by_id(const std::vector<Annotation>& boxes) {
  std::map<int, const Annotation*> index;
  for (const Annotation& box : boxes) index.emplace(box.id, &box);
  return index;
}

/// Returns the next id that is free.
int make_ids_unique(const std::vector<Region*>& regions) {
  int next = 0;
  for (const Region* region : regions) {
    if (region->id < kLargestId) next = std::max(next, region->id + 1);
  }
  std::set<int> taken;
  for (Region* region : regions) {
    if (region->id < 0 || !taken.insert(region->id).second) region->id = next++;
  }
  return next;
}

/// `seen` is where its region lies now.
Annotation restore(Annotation written, const Placement& placement, const Box& seen) {
  const Box picture = to_box({0, 0, placement.picture.width, placement.picture.height});
  const Box whole = intersect(placement.mapping(covering(written.detection.box)), picture);
  // Scaling rounds the corner and the size down.
  const float slack = placement.mapping.scale_x == 1 && placement.mapping.scale_y == 1 ? 0 : 2;
  placement.mapping.apply(written);
  if (std::max({std::abs(whole.left - seen.left), std::abs(whole.top - seen.top),
                std::abs(whole.right - seen.right), std::abs(whole.bottom - seen.bottom)}) >
      slack) {
    Mapping::between(written.detection.box, seen).apply(written);
    written.detection.box = seen;
  }
  return written;
}

/// `annotation` is what is known of it already.
Annotation read_region(Region& region, Annotation annotation) {
  if (const GstStructure* stated =
          gst_video_region_of_interest_meta_get_param(&region, "detection")) {
    double score = annotation.detection.score;
    int track = 0;
    gst_structure_get_double(stated, "confidence", &score);
    gst_structure_get_int(stated, "label_id", &annotation.detection.class_id);
    if (gst_structure_get_int(stated, "track", &track) != FALSE) annotation.track = track;
    if (std::abs(score) < 1e6) annotation.detection.score = static_cast<float>(score);
  }
  const char* label = g_quark_to_string(region.roi_type);
  annotation.label = label == nullptr ? "" : label;
  annotation.id = region.id;
  annotation.parent_id = region.parent_id;
  return annotation;
}

void recover_edge_boxes(const SceneMeta& meta, const Rectangle& picture, Scene& scene) {
  const Box inside = to_box({1, 1, picture.width - 2, picture.height - 2});
  for (Annotation each : meta.payload->scene.boxes) {
    meta.placement.to(picture).apply(each);
    if (intersect(each.detection.box, inside) != each.detection.box &&
        std::ranges::count(scene.boxes, each.id, &Annotation::id) == 0 &&
        clip(each, picture.width, picture.height))
      scene.boxes.push_back(std::move(each));
  }
}

void write_region(const Annotation& annotation, Region& region) {
  place_region(annotation.detection.box, region);
  region.id = annotation.id;
  region.parent_id = annotation.parent_id;
  const auto add = [&](const char* name, int class_id, float score) {
    GstStructure* parameter = gst_structure_new(name, "confidence", G_TYPE_DOUBLE, double{score},
                                                "label_id", G_TYPE_INT, class_id, nullptr);
    gst_video_region_of_interest_meta_add_param(&region, parameter);
    return parameter;
  };
  GstStructure* stated = gst_video_region_of_interest_meta_get_param(&region, "detection");
  if (stated == nullptr)
    stated = add("detection", annotation.detection.class_id, annotation.detection.score);
  gst_structure_remove_field(stated, "track");
  if (annotation.track) gst_structure_set(stated, "track", G_TYPE_INT, *annotation.track, nullptr);
  std::size_t known = 0;
  for (const GList* item = region.params; item != nullptr; item = item->next)
    known += gst_structure_has_name(static_cast<const GstStructure*>(item->data), "attribute");
  for (; known < annotation.attributes.size(); ++known) {
    const auto& [class_id, score, label] = annotation.attributes[known];
    gst_structure_set(add("attribute", class_id, score), "label", G_TYPE_STRING,
                      valid_utf8(label).c_str(), nullptr);
  }
}

}  // namespace

void require_decoded(GstBuffer* buffer, const char* element) {
  if (SceneMeta::find(buffer) != nullptr || InferenceMeta::find(buffer) == nullptr ||
      !find_regions(buffer).empty())
    return;
  throw Error(fmt::format("{} got a frame with tensors, but no boxes", element),
              "Put npunms between npuinfer and it.");
}

Scene read_scene(GstBuffer* buffer, const Rectangle& picture) {
  const SceneMeta* meta = SceneMeta::find(buffer);
  const std::vector<Region*> regions = find_regions(buffer);
  make_ids_unique(regions);
  Scene scene{.is_inferred = !regions.empty()};
  if (meta != nullptr) {
    const Scene& written = meta->payload->scene;
    scene = {{}, written.weak, true, written.is_inferred, written.source_pts};
    for (Detection& weak : scene.weak) weak.box = meta->placement.to(picture)(weak.box);
  }
  std::map<int, const Annotation*> ours;
  if (meta != nullptr) ours = index_by_id(meta->payload->scene.boxes);
  for (Region* region : regions) {
    const Box seen = box_of(*region);
    Annotation annotation = read_region(
        *region, ours.contains(region->id) ? restore(*ours[region->id], meta->placement, seen)
                                           : Annotation{{-1, -1, seen}, ""});
    if (meta != nullptr) meta->placement.shift_to(picture).apply(annotation);
    if (clip(annotation, picture.width, picture.height))
      scene.boxes.push_back(std::move(annotation));
  }
  if (meta != nullptr && meta->placement.loses_edges) recover_edge_boxes(*meta, picture, scene);
  return scene;
}

void write_scene(GstElement* element, GstBuffer* buffer, Scene scene, const Rectangle& picture) {
  const std::vector<Region*> regions = find_regions(buffer);
  int next_id = make_ids_unique(regions);
  for (const Annotation& box : scene.boxes) {
    if (box.id < kLargestId) next_id = std::max(next_id, box.id + 1);
  }
  std::set<int> written;
  const std::map<int, const Annotation*> kept = index_by_id(scene.boxes);
  for (Region* region : regions) {
    written.insert(region->id);
    if (kept.contains(region->id)) {
      write_region(*kept.at(region->id), *region);
    } else {
      gst_buffer_remove_meta(buffer, &region->meta);
    }
  }
  for (Annotation& box : scene.boxes) {
    if (written.contains(box.id)) continue;
    if (box.id < 0) box.id = next_id++;
    write_region(box, *gst_buffer_add_video_region_of_interest_meta(
                          buffer, valid_utf8(box.label).c_str(), 0, 0, 0, 0));
  }
  const SceneMeta* earlier = SceneMeta::find(buffer);
  AnalyticsLedger ledger = earlier == nullptr ? AnalyticsLedger() : earlier->payload->analytics;
  if (scene.is_inferred || !scene.boxes.empty()) add_analytics(buffer, scene.boxes, ledger);
  SceneMeta::attach(buffer, std::make_shared<WrittenScene>(WrittenScene{std::move(scene), ledger}),
                    {picture, {}, std::make_shared<WeakElement>(element)});
}

}  // namespace npu::gst
