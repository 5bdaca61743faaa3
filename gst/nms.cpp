#include "gst/decoding.h"
#include "gst/inference.h"
#include "gst/scene.h"
#include "gst/score_query.h"
#include "gst/video_frame.h"
#include "runtime/detections/labels.h"
#include "runtime/detections/suppression.h"
#include "runtime/detections/tiles.h"

namespace npu::gst {
namespace {

/// A box of an earlier frame, with no track, is taken for one that it overlaps by more.
constexpr float kLeastLateOverlap = 0.3F;

void overhear_score_query(GstQuery* query, Properties& properties) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM) return;
  state_score(query, properties.number(kScoreProperty));
  try {
    for (const auto& [name, score] : parse_class_scores(properties.text("class-thresholds")))
      state_score(query, score);
  } catch (const Error&) {
    state_score(query, 0);  // The next frame reports it, and the thresholds before it still hold.
  }
}

/// The scene's box that a second model has seen as `seen`, or null.
Annotation* find_parent(Scene& scene, const Annotation& seen, bool is_late) {
  Annotation* best = nullptr;
  float most = kLeastLateOverlap;
  for (Annotation& each : scene.boxes) {
    if (!is_late || seen.track) {
      if (is_late ? each.track == seen.track : each.id == seen.id) return &each;
    } else if (const float shared = overlap(each.detection.box, seen.detection.box);
               shared > most && each.label == seen.label) {
      most = shared;
      best = &each;
    }
  }
  return best;
}

class Nms final : public Filter {
 public:
  explicit Nms(const Context& context) : Filter(context), decoding_(context) {}

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    const InferenceMeta* meta = InferenceMeta::find(buffer);
    if (meta == nullptr) {
      throw Error(
          "npunms got a frame without tensors",
          "Put npuinfer before it, with nothing between them that crops or turns the picture.");
    }
    const Inference& inference = *meta->payload;
    const Rectangle picture = visible_picture(buffer, info);
    const Mapping mapping = meta->placement.to(picture);
    Scene scene = read_scene(buffer, picture);
    if (!inference.parts.empty()) {
      for (Annotation& box : inference.is_on_boxes ? decode_boxes(inference, mapping, scene)
                                                   : decode_frame(inference, mapping, scene)) {
        if (clip(box, picture.width, picture.height)) scene.boxes.push_back(std::move(box));
      }
    }
    write_scene(buffer, std::move(scene), picture);
  }

 private:
  /// In the pixels of the picture that was inferred.
  Decoding::Found decode(const Inference::Part& part, float weak_score) {
    Decoding::Found found = decoding_.decode(*part.results, weak_score);
    const Mapping shift{1, 1, 1.0 * part.area.x, 1.0 * part.area.y};
    for (Annotation& box : found.boxes) shift.apply(box);
    for (Detection& weak : found.weak) weak.box = shift(weak.box);
    return found;
  }

  std::vector<Annotation> decode_frame(const Inference& inference, const Mapping& mapping,
                                       Scene& scene) {
    const float weak_score = ask_for_scores(element()).lowest.value_or(1);
    std::vector<TileBoxes> tiles;
    for (const Inference::Part& part : inference.parts) {
      auto [boxes, weak] = decode(part, weak_score);
      tiles.push_back({to_box(part.area), std::move(boxes)});
      for (const Detection& each : weak)
        scene.weak.push_back({each.class_id, each.score, mapping(each.box)});
    }
    std::vector<Annotation> boxes =
        tiles.size() == 1 ? std::move(tiles[0].boxes) : merge_tiles(tiles);
    boxes.resize(std::min<std::size_t>(boxes.size(),
                                       decoding_.most_boxes(*inference.parts[0].results->model())));
    for (Annotation& box : boxes) mapping.apply(box);
    scene.is_inferred = true;
    if (inference.is_late) scene.source_pts = inference.pts;
    return boxes;
  }

  /// A classifier's results become attributes of their box, and a detector's its children.
  std::vector<Annotation> decode_boxes(const Inference& inference, const Mapping& mapping,
                                       Scene& scene) {
    std::vector<Annotation> children;
    for (const Inference::Part& part : inference.parts) {
      if (!part.box) continue;
      Annotation seen = *part.box;
      mapping.apply(seen);
      Annotation* parent = find_parent(scene, seen, inference.is_late);
      if (parent == nullptr) continue;
      const Mapping to_parent =
          inference.is_late ? Mapping::between(part.box->detection.box, parent->detection.box)
                            : mapping;
      const std::optional<Head>& head = part.results->model()->head;
      for (Annotation& found : decode(part, 1).boxes) {
        if (head && std::holds_alternative<Classifier>(*head)) {
          parent->attributes.push_back(
              {found.detection.class_id, found.detection.score, found.label});
          continue;
        }
        to_parent.apply(found);
        found.parent_id = parent->id;
        children.push_back(std::move(found));
      }
    }
    return children;
  }

  Decoding decoding_;
};

std::vector<GParamSpec*> list_nms_properties() {
  return {
      g_param_spec_float(kScoreProperty, "Score threshold",
                         "Keeps boxes that score above this; -1 for the model's own", -1, 1, -1,
                         kSetAnyTime),
      g_param_spec_string(
          "class-thresholds", "Score thresholds by class",
          "In place of the common one for these labels or numbers, as person=0.5,car=0.3", nullptr,
          kSetAnyTime),
      g_param_spec_float("iou-threshold", "Overlap threshold",
                         "Suppresses a box that overlaps a better one of its class by more; -1 for "
                         "the model's own",
                         -1, 1, -1, kSetAnyTime),
      g_param_spec_int("max-detections", "Most detections",
                       "The most boxes in a frame; -1 for the model's own", -1, G_MAXINT, -1,
                       kSetAnyTime),
      g_param_spec_string("label-file", "Label file",
                          "One label a line, in place of the model's own", nullptr, kSetAnyTime),
      g_param_spec_string("classes", "Classes",
                          "Keeps only these labels or numbers, with commas between them", nullptr,
                          kSetAnyTime)};
}

}  // namespace

constinit const ElementDescription kNms{
    "npunms",
    "GstNpuNms",
    "Detection decoder",
    "Filter/Analyzer/Video",
    "Turns npuinfer's tensors into boxes, as region-of-interest metadata",
    kAnyVideoCaps,
    list_nms_properties,
    start_filter<Nms>,
    overhear_score_query};

}  // namespace npu::gst
