#include "gst/meta/frame_detections.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "gst/meta/analytics.h"
#include "gst/meta/inference.h"
#include "runtime/detections/suppression.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::gst {
namespace {

using Region = GstVideoRegionOfInterestMeta;

/// New region ids follow the largest existing id below this limit.
constexpr int kLargestId = 1 << 30;
constexpr Box kAnyPicture = {0, 0, 1 << 30, 1 << 30};

/// The payload of our own meta: what a region of interest cannot hold or, in some versions of
/// GStreamer, loses when it is scaled.
struct WrittenDetections {
  static constexpr const char* kName = "GstNpuDetectionsMeta";
  FrameDetections detections;
  AnalyticsEntries analytics;

  static void follow_scaling(GstBuffer* source, GstBuffer* target, const Mapping& step);
};
using DetectionsMeta = SharedMeta<WrittenDetections>;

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

/// Repairs the regions, which GStreamer has scaled, in order, just before this meta. It ignores a
/// scaler's borders, and 1.22 also drops the regions' parameters.
void WrittenDetections::follow_scaling(GstBuffer* source, GstBuffer* target, const Mapping& step) {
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

/// Moves a box that we wrote to `seen`, where its region lies now, keeping fractions if it can.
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

/// Fills in `annotation` from the region's label, ids and "detection" parameter.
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

void recover_edge_boxes(const DetectionsMeta& meta, const Rectangle& picture,
                        FrameDetections& detections) {
  const Box inside = to_box({1, 1, picture.width - 2, picture.height - 2});
  for (Annotation each : meta.payload->detections.boxes) {
    meta.placement.to(picture).apply(each);
    if (intersect(each.detection.box, inside) != each.detection.box &&
        std::ranges::count(detections.boxes, each.id, &Annotation::id) == 0 &&
        clip(each, picture.width, picture.height))
      detections.boxes.push_back(std::move(each));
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
  if (annotation.text) {
    gst_structure_set(stated, "text", G_TYPE_STRING,
                      valid_utf8(annotation.text->characters).c_str(), nullptr);
  }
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

std::vector<int> Search::find_classes(const std::string& word) const {
  std::vector<int> ids;
  if (!classes) return ids;
  for (int i = 0; i < std::ssize(classes->labels); ++i) {
    if (classes->labels[i] == word) ids.push_back(i);
  }
  if (const int number = parse_number<int>(word).value_or(-1);
      ids.empty() && number >= 0 && number < classes->count.value_or(G_MAXINT))
    ids.push_back(number);
  const std::vector<int>& only = classes->only;
  std::erase_if(ids, [&](int id) { return !only.empty() && std::ranges::count(only, id) == 0; });
  return ids;
}

bool is_listed(const Annotation& box, const std::vector<std::string>& words) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return word == box.label || word == std::to_string(box.detection.class_id);
  });
}

std::optional<std::string> find_unknown_class(const std::vector<Search>& searches,
                                              const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const auto may_have_it = [&](const Search& search) {
      return !search.classes || !search.find_classes(word).empty();
    };
    if (!searches.empty() && std::ranges::none_of(searches, may_have_it)) return word;
  }
  return std::nullopt;
}

void require_decoded(GstBuffer* buffer, const char* element) {
  if (DetectionsMeta::find(buffer) != nullptr || InferenceMeta::find(buffer) == nullptr ||
      !find_regions(buffer).empty())
    return;
  throw Error(fmt::format("{} got a frame with tensors, but no boxes", element),
              "Put npunms between npuinfer and it.");
}

Rectangle picture_of_detections(GstBuffer* buffer) {
  if (const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer)) {
    return {static_cast<int>(crop->x), static_cast<int>(crop->y), static_cast<int>(crop->width),
            static_cast<int>(crop->height)};
  }
  const DetectionsMeta* meta = DetectionsMeta::find(buffer);
  return meta != nullptr ? meta->placement.picture : Rectangle{0, 0, 1 << 30, 1 << 30};
}

FrameDetections read_detections(GstBuffer* buffer, const Rectangle& picture) {
  const DetectionsMeta* meta = DetectionsMeta::find(buffer);
  const std::vector<Region*> regions = find_regions(buffer);
  make_ids_unique(regions);
  FrameDetections detections{.is_inferred = !regions.empty()};
  std::map<int, const Annotation*> ours;
  if (meta != nullptr) {
    const FrameDetections& written = meta->payload->detections;
    detections = {{},
                  written.weak,
                  true,
                  written.is_inferred,
                  written.source_pts,
                  written.searches,
                  written.remembered,
                  written.events,
                  written.boundaries};
    const Mapping mapping = meta->placement.to(picture);
    for (Detection& weak : detections.weak) weak.box = mapping(weak.box);
    for (Search& search : detections.searches) {
      for (Detection& found : search.found) found.box = mapping(found.box);
    }
    if (detections.remembered) {
      for (auto& [track, origin] : *detections.remembered) origin = mapping(origin);
    }
    for (Boundary& boundary : detections.boundaries) move_points(boundary.points, mapping);
    ours = index_by_id(written.boxes);
  }
  for (Region* region : regions) {
    const Box seen = box_of(*region);
    Annotation annotation = read_region(
        *region, ours.contains(region->id) ? restore(*ours[region->id], meta->placement, seen)
                                           : Annotation{{-1, -1, seen}, ""});
    if (meta != nullptr) meta->placement.shift_to(picture).apply(annotation);
    if (clip(annotation, picture.width, picture.height))
      detections.boxes.push_back(std::move(annotation));
  }
  if (meta != nullptr && meta->placement.loses_edges)
    recover_edge_boxes(*meta, picture, detections);
  return detections;
}

void write_detections(GstElement* element, GstBuffer* buffer, FrameDetections detections,
                      const Rectangle& picture) {
  const std::vector<Region*> regions = find_regions(buffer);
  int next_id = make_ids_unique(regions);
  for (const Annotation& box : detections.boxes) {
    if (box.id < kLargestId) next_id = std::max(next_id, box.id + 1);
  }
  std::set<int> written;
  const std::map<int, const Annotation*> kept = index_by_id(detections.boxes);
  for (Region* region : regions) {
    written.insert(region->id);
    if (kept.contains(region->id)) {
      write_region(*kept.at(region->id), *region);
    } else {
      gst_buffer_remove_meta(buffer, &region->meta);
    }
  }
  for (Annotation& box : detections.boxes) {
    if (written.contains(box.id)) continue;
    if (box.id < 0) box.id = next_id++;
    write_region(box, *gst_buffer_add_video_region_of_interest_meta(
                          buffer, valid_utf8(box.label).c_str(), 0, 0, 0, 0));
  }
  const DetectionsMeta* earlier = DetectionsMeta::find(buffer);
  AnalyticsEntries entries = earlier == nullptr ? AnalyticsEntries() : earlier->payload->analytics;
  if (detections.is_inferred || !detections.boxes.empty())
    add_analytics(buffer, detections.boxes, entries);
  DetectionsMeta::attach(
      buffer,
      std::make_shared<WrittenDetections>(WrittenDetections{std::move(detections), entries}),
      {picture, {}, std::make_shared<WeakElement>(element)});
}

}  // namespace npu::gst
