#include "gst/base/queries.h"
#include "gst/base/video_frame.h"
#include "gst/meta/frame_detections.h"
#include "gst/meta/inference.h"
#include "gst/nms/decoding.h"
#include "runtime/detections/labels.h"
#include "runtime/detections/tiles.h"

namespace npu::gst {
namespace {

bool observe_query(GstQuery* query, Properties& properties) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM) return true;
  if (ModelOffer* offer = find_model_offer(query)) {
    try {
      choose_classes(properties, offer->model);
    } catch (const Error& error) {
      offer->refusal.emplace(
          fmt::format("npunms cannot use the new model: {}", error.what()),
          "Set its label-file, classes and class-thresholds for that model first.");
    }
    return true;
  }
  state_score(query, properties.number(kScoreProperty));
  try {
    for (const auto& [name, score] : parse_class_scores(properties.text("class-thresholds")))
      state_score(query, score);
  } catch (const Error&) {
    state_score(query, 0);  // process() reports the error, and the old thresholds still hold.
  }
  return true;
}

void describe_box(Annotation& box, TaskHead::Task task, Annotation found) {
  using enum TaskHead::Task;
  if (task == kClasses)
    box.attributes.push_back({found.detection.class_id, found.detection.score, found.label});
  if (task == kEmbedding) box.embedding = std::move(found.embedding);
  if (task == kText) box.text = std::move(found.text);
  if (task == kHeatmaps) box.keypoints = std::move(found.keypoints);
}

void note_found(const Decoding::Found& found, const Mapping& mapping, Search& search) {
  const auto add = [&](const Detection& each) {
    search.found.push_back({each.class_id, each.score, mapping(each.box)});
  };
  for (const Annotation& each : found.boxes) add(each.detection);
  std::ranges::for_each(found.weak, add);
}

class Nms final : public Filter {
 public:
  explicit Nms(const Context& context) : Filter(context), decoding_(context) {}

  void process(GstBuffer* buffer, const GstVideoInfo& info, const Display& /*display*/) override {
    const InferenceMeta* meta = InferenceMeta::find(buffer);
    if (meta == nullptr) {
      throw Error(
          "npunms got a frame without tensors",
          "Put npuinfer before it, with nothing between them that crops or turns the picture.");
    }
    const Inference& inference = *meta->payload;
    const Rectangle picture = visible_picture(buffer, info);
    const Mapping mapping = meta->placement.to(picture);
    FrameDetections detections = read_detections(buffer, picture);
    Search search{nullptr, !inference.parts.empty() || inference.is_idle};
    if (!inference.parts.empty()) {
      for (Annotation& box : inference.is_on_boxes
                                 ? decode_boxes(inference, mapping, detections, search)
                                 : decode_frame(inference, mapping, detections, search)) {
        if (clip(box, picture.width, picture.height)) detections.boxes.push_back(std::move(box));
      }
    }
    search.classes = decoding_.classes(inference.model);
    detections.searches.push_back(std::move(search));
    write_detections(element(), buffer, std::move(detections), picture);
  }

 private:
  /// One part's boxes, in the stored pixels of the picture that was inferred.
  Decoding::Found decode(const Inference& inference, const Inference::Part& part,
                         float weak_score) {
    Decoding::Found found = decoding_.decode(*part.results, weak_score);
    if (found.least_wanted <
        std::min<float>(part.results->least_score, *inference.least_wanted_score))
      *inference.least_wanted_score = found.least_wanted;
    const UprightMapping turn(inference.display, part.area);
    const Mapping shift{1, 1, 1.0 * part.area.x, 1.0 * part.area.y};
    for (Annotation& box : found.boxes) {
      turn.to_stored(box);
      shift.apply(box);
    }
    for (Detection& weak : found.weak) weak.box = shift(turn.to_stored(weak.box));
    return found;
  }

  std::vector<Annotation> decode_frame(const Inference& inference, const Mapping& mapping,
                                       FrameDetections& detections, Search& search) {
    const float weak_score = ask_for_scores(element()).lowest.value_or(1);
    std::vector<TileBoxes> tiles;
    for (const Inference::Part& part : inference.parts) {
      Decoding::Found found = decode(inference, part, weak_score);
      note_found(found, mapping, search);
      tiles.push_back({to_box(part.area), std::move(found.boxes)});
      for (const Detection& each : found.weak)
        detections.weak.push_back({each.class_id, each.score, mapping(each.box)});
    }
    std::vector<Annotation> boxes =
        tiles.size() == 1 ? std::move(tiles[0].boxes) : merge_tiles(tiles);
    boxes.resize(std::min<std::size_t>(boxes.size(),
                                       decoding_.most_boxes(*inference.parts[0].results->model())));
    for (Annotation& box : boxes) mapping.apply(box);
    detections.is_inferred = true;
    if (inference.is_late) search.source_pts = detections.source_pts = inference.pts;
    return boxes;
  }

  /// What a model says of the whole of a box goes on that box. What it finds inside becomes
  /// children.
  std::vector<Annotation> decode_boxes(const Inference& inference, const Mapping& mapping,
                                       FrameDetections& detections, Search& search) {
    const float weak_score = ask_for_scores(element()).lowest.value_or(1);
    std::vector<Annotation> children;
    for (const Inference::Part& part : inference.parts) {
      const auto parent = std::ranges::find(detections.boxes, part.parent_id, &Annotation::id);
      if (parent == detections.boxes.end()) continue;
      const Mapping to_parent =
          inference.is_late ? Mapping::between(part.box->detection.box, parent->detection.box)
                            : mapping;
      const std::optional<Head>& head = part.results->model()->head;
      const TaskHead* task = head ? head->task() : nullptr;
      const bool describes = task != nullptr && task->describes_picture();
      Decoding::Found all = decode(inference, part, describes ? 1 : weak_score);
      note_found(all, to_parent, search);
      for (Annotation& found : all.boxes) {
        to_parent.apply(found);
        if (describes) {
          describe_box(*parent, task->task, std::move(found));
          continue;
        }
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
      g_param_spec_boolean(
          "multi-label", "Several labels",
          "Gives an object a box for each class that passes, and not only the best", FALSE,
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
    false,
    list_nms_properties,
    start_filter<Nms>,
    observe_query};

}  // namespace npu::gst
