#include <fmt/format.h>

#include "cli/commands.h"
#include "compiler/data/data_set.h"
#include "compiler/evaluate/annotations.h"
#include "compiler/stages.h"
#include "media/image.h"
#include "media/input_files.h"
#include "runtime/detections/json_line.h"
#include "runtime/detections/labels.h"
#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/support/files.h"
#include "runtime/support/json.h"

namespace npu::cli {
namespace {

/// An ONNX model runs as it is, in ONNX Runtime, between our preprocessing and our head.
Model load_either(const std::filesystem::path& path, CompileOptions options,
                  const std::vector<InputFile>& pictures, const Workers& workers) {
  const std::string bytes = read_file(path, "model");
  if (has_binary_magic(bytes) || path.extension() == ".npu") {
    if (options.picture.says_anything() || !options.parse.input_shapes.empty() ||
        !options.head.empty()) {
      throw Error("a binary holds its own input shape, preprocessing and head",
                  "Give those options to `npu compile`.");
    }
    Model model = parse_binary(bytes, path.string());
    if (!options.labels.empty()) model.labels = read_any_labels(options.labels, model);
    return model;
  }
  options.quantize.precision = Precision::kFloat;
  options.samples = {pictures.begin(), pictures.end()};
  Planned planned = plan(path, options, workers);
  planned.sources.clear();  // They served the trials, and there is nothing to calibrate.
  return quantize(std::move(planned), workers).quantized.model;
}

std::vector<InputFile> list_pictures(const RunArguments& arguments) {
  const std::filesystem::path& root = arguments.inputs[0];
  Reporter silent;  // The labels may lie among the pictures.
  std::vector<InputFile> files = list_input_files(
      is_data_set(root) ? DataSet(root).find_pictures({"val"}) : arguments.inputs, silent);
  std::erase_if(files,
                [](const InputFile& file) { return file.kind != InputFile::Kind::kPicture; });
  if (!files.empty()) return files;
  throw Error(fmt::format("\"{}\" holds no pictures", root.string()),
              "Give the folder of the annotated pictures.");
}

Annotations read_annotations(const RunArguments& arguments, const std::vector<InputFile>& files,
                             const Model& model, Console& console) {
  std::vector<std::filesystem::path> pictures(files.size());
  std::ranges::transform(files, pictures.begin(), &InputFile::path);
  std::error_code ignored;
  return arguments.annotations.empty() ||
                 std::filesystem::is_directory(arguments.annotations, ignored)
             ? read_yolo_labels(arguments.annotations, arguments.inputs[0], pictures, model,
                                console)
             : read_coco_annotations(arguments.annotations, pictures, model.labels, console);
}

struct Measure {
  Compared compared;
  const char* name;  ///< Its figures in the JSON are NAME_map and NAME_map50.
  PrecisionMeter meter{compared};
};

/// Boxes, and whatever else both the model and the labels have.
std::vector<Measure> choose_measures(const Head& head, const Annotations& annotations) {
  std::vector<Measure> measures = {{Compared::kBoxes, ""}};
  if (head.gives_masks()) measures.push_back({Compared::kMasks, "mask"});
  if (head.gives_keypoints()) measures.push_back({Compared::kKeypoints, "keypoint"});
  if (head.gives_polygons()) measures.push_back({Compared::kPolygons, "oriented"});
  std::erase_if(measures, [&](const Measure& measure) {
    return measure.compared != Compared::kBoxes &&
           std::ranges::none_of(annotations.pictures, [&](const AnnotatedPicture& picture) {
             return std::ranges::any_of(
                 picture.boxes, [&](const TrueObject& each) { return each.has(measure.compared); });
           });
  });
  return measures;
}

void measure_all(const std::shared_ptr<const Model>& model, const Annotations& annotations,
                 const RunArguments& arguments, std::vector<Measure>& measures, Console& console) {
  Stream stream(model, arguments.engine);
  Detector detector(model);
  Results results;
  const Thresholds thresholds =
      arguments.thresholds({0.001F, model->thresholds.iou, model->thresholds.max_detections});
  const bool wants_masks = std::ranges::count(measures, Compared::kMasks, &Measure::compared) > 0;
  const auto count = static_cast<int>(annotations.pictures.size());
  int done = 0;
  console.progress("evaluate", done, count);
  for (const auto& [path, objects] : annotations.pictures) {
    const Image image = read_image(path, model->preprocessing);
    stream.run(image.frame(), results);
    std::vector<Instance> found;
    for (const Detection& each : detector.detect(results, thresholds, {.is_multi_label = true})) {
      found.push_back(measures.size() > 1 ? Instance::of(detector.annotate(results, each, {}))
                                          : Instance{each});
      // So that another tool finds the same figure in what `npu run` prints.
      found.back().detection.box = as_printed(each.box);
    }
    std::vector<Instance> truth;
    truth.reserve(objects.size());
    for (const TrueObject& object : objects)
      truth.push_back(
          object.to_instance(image.width, image.height, annotations.are_fractions, wants_masks));
    for (Measure& measure : measures) measure.meter.add(truth, found);
    console.progress("evaluate", ++done, count);
  }
}

}  // namespace

ExitStatus eval_command(const RunArguments& arguments, const CompileOptions& options,
                        Console& console) {
  const std::vector<InputFile> pictures = list_pictures(arguments);
  const auto model = std::make_shared<const Model>(
      load_either(arguments.binary, options, pictures, {available_processors(), console}));
  if (!model->gives_detections()) {
    throw Error("the model has no head that gives boxes, so it has no mAP",
                "`npu compare` tells how close its tensors are to the float model's.");
  }
  const Annotations annotations = read_annotations(arguments, pictures, *model, console);
  std::vector<Measure> measures = choose_measures(*model->head, annotations);
  measure_all(model, annotations, arguments, measures, console);
  const std::optional<AveragePrecision> precision = measures[0].meter.result();
  if (!precision)
    throw Error("the annotations have no box of the model's classes in these pictures",
                "Give pictures that show what the model finds.");

  Json json = Json::object();
  std::string text;
  for (const auto& [compared, name, meter] : measures) {
    const std::optional<AveragePrecision> own = meter.result();
    if (!own) continue;
    const bool is_first = compared == Compared::kBoxes;
    const std::string key = is_first ? "map" : fmt::format("{}_map", name);
    json[key] = own->over_thresholds;
    json[key + "50"] = own->at_half;
    text += fmt::format("{}{}mAP {:.2f}, mAP50 {:.2f}, ", name, is_first ? "" : " ",
                        own->over_thresholds, own->at_half);
  }
  json["pictures"] = annotations.pictures.size();
  json["classes"] = Json::array();
  for (const auto& [class_id, own] : precision->by_class) {
    const std::string label = label_of(model->labels, class_id);
    json["classes"].push_back({{"class", class_id}, {"label", label}, {"ap", own}});
    if (console.verbose && !console.json) console.print(fmt::format("{:6.2f}  {}", own, label));
  }
  console.print(console.json ? to_text(json)
                             : fmt::format("{}on {} pictures", text, annotations.pictures.size()));
  return kDone;
}

}  // namespace npu::cli
