#include "gst/filter.h"
#include "gst/meta.h"
#include "gst/score_query.h"
#include "gst/video_frame.h"
#include "runtime/detections/detector.h"
#include "runtime/detections/labels.h"

namespace npu::gst {
namespace {

constexpr const char* kScoreProperty = "class-confidence-threshold";
/// More than a queue holds unless it is told otherwise.
constexpr int kMostLateFrames = 256;

void overhear_score_query(GstQuery* query, Properties& properties) {
  const auto score = static_cast<float>(properties.number(kScoreProperty));
  state_least_score(query, score >= 0 ? std::optional(score) : std::nullopt);
}

class Nms final : public Filter {
 public:
  using Filter::Filter;

  void process(GstBuffer* buffer, const GstVideoInfo& info) override {
    const std::shared_ptr<const Results> results = find_results(buffer);
    if (!results) {
      throw Error(
          "npunms got a frame without tensors",
          "Put npuinfer before it, with nothing between them that crops or turns the picture.");
    }
    Detector& detector = prepare(results->model());
    const Rectangle picture = visible_picture(buffer, info);
    const Rectangle inferred{0, 0, results->fit.source_width, results->fit.source_height};
    std::vector<Annotation> annotations;
    for (Detection detection : detector.detect(*results, thresholds(*results), classes_)) {
      detection.box = rescaled(detection.box, inferred, picture);
      annotations.push_back({detection, label_of(labels_, detection.class_id)});
    }
    attach_detections(buffer, annotations, picture);
  }

 private:
  Detector& prepare(const std::shared_ptr<const Model>& model) {
    const bool has_new_labels = properties().take_change("label-file");
    const bool has_new_classes = properties().take_change("classes");
    if (!detector_ || detector_->model() != model) {
      detector_ = std::make_unique<Detector>(model);
      choose_classes(*model);
    } else if (has_new_labels || has_new_classes) {
      try {
        choose_classes(*model);
      } catch (const Error& error) {
        warn(error);
      }
    }
    return *detector_;
  }

  void choose_classes(const Model& model) {
    const std::string path = properties().text("label-file");
    std::vector<std::string> labels =
        path.empty() ? model.labels : read_labels(path, count_classes(model));
    classes_ = parse_classes(properties().text("classes"), labels, count_classes(model));
    labels_ = std::move(labels);
  }

  Thresholds thresholds(const Results& results) {
    const auto chosen = [&]<typename T>(const char* name, T fallback) {
      const double value = properties().number(name);
      return value >= 0 ? static_cast<T>(value) : fallback;
    };
    const Thresholds& suggested = results.model()->thresholds;
    const float score = chosen(kScoreProperty, suggested.score);
    // Frames that were inferred before the threshold was lowered keep the one that they had.
    late_frames_ = score < results.least_score ? late_frames_ + 1 : 0;
    if (late_frames_ == kMostLateFrames) {
      warn(Error(
          fmt::format("npuinfer gives only the boxes that score above {}, and npunms asks for {}",
                      results.least_score, score),
          "It does not hear of an npunms behind appsrc. Lower the threshold of the one in its own "
          "pipeline."));
    }
    return {std::max(score, results.least_score), chosen("iou-threshold", suggested.iou),
            chosen("max-detections", suggested.max_detections)};
  }

  std::int64_t late_frames_ = 0;
  std::unique_ptr<Detector> detector_;
  std::vector<std::string> labels_;
  std::vector<int> classes_;
};

std::vector<GParamSpec*> list_nms_properties() {
  return {
      g_param_spec_float(kScoreProperty, "Score threshold",
                         "Keeps boxes that score above this; -1 for the model's own", -1, 1, -1,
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
