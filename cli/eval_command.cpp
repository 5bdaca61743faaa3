#include <fmt/format.h>

#include "cli/commands.h"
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
                  const Workers& workers) {
  const std::string bytes = read_file(path, "model");
  if (has_binary_magic(bytes) || path.extension() == ".npu") {
    const PictureOptions& picture = options.picture;
    if (!picture.mean.empty() || !picture.deviation.empty() || picture.color || picture.resize ||
        !options.parse.input_shapes.empty()) {
      throw Error("a binary holds its own input shape and preprocessing",
                  "Give those options to `npu compile`.");
    }
    Model model = parse_binary(bytes, path.string());
    if (!options.labels.empty()) model.labels = read_labels(options.labels, model);
    return model;
  }
  options.quantize.precision = Precision::kFloat;
  return quantize(plan(path, options, workers), workers).quantized.model;
}

Annotations read_annotations(const RunArguments& arguments, const Model& model, Console& console) {
  const std::filesystem::path& root = arguments.inputs[0];
  std::vector<std::filesystem::path> pictures;
  Reporter silent;  // The labels may lie among the pictures.
  for (const InputFile& file : list_input_files(arguments.inputs, silent)) {
    if (file.kind == InputFile::Kind::kPicture) pictures.push_back(file.path);
  }
  if (pictures.empty())
    throw Error(fmt::format("\"{}\" holds no pictures", root.string()),
                "Give the folder of the annotated pictures.");
  std::error_code ignored;
  return std::filesystem::is_directory(arguments.annotations, ignored)
             ? read_yolo_labels(arguments.annotations, root, pictures, model, console)
             : read_coco_annotations(arguments.annotations, pictures, model.labels, console);
}

std::vector<JudgedPicture> detect_all(const std::shared_ptr<const Model>& model,
                                      const Annotations& annotations, const RunArguments& arguments,
                                      Console& console) {
  Stream stream(model, arguments.engine);
  Detector detector(model);
  Results results;
  const Thresholds thresholds =
      arguments.thresholds({0.001F, model->thresholds.iou, model->thresholds.max_detections});
  const auto count = static_cast<int>(annotations.pictures.size());
  std::vector<JudgedPicture> judged;
  console.progress("evaluate", 0, count);
  for (const auto& [path, boxes] : annotations.pictures) {
    const Image image = read_image(path, model->preprocessing);
    stream.run(image.frame(), results);
    JudgedPicture& picture = judged.emplace_back(
        JudgedPicture{boxes, detector.detect(results, thresholds, {.is_multi_label = true})});
    // So that another tool finds the same figure in what `npu run` prints.
    for (Detection& found : picture.found) found.box = as_printed(found.box);
    const auto width = static_cast<float>(annotations.are_fractions ? image.width : 1);
    const auto height = static_cast<float>(annotations.are_fractions ? image.height : 1);
    for (TrueBox& truth : picture.truth) {
      truth.box = {truth.box.left * width, truth.box.top * height, truth.box.right * width,
                   truth.box.bottom * height};
    }
    console.progress("evaluate", static_cast<int>(judged.size()), count);
  }
  return judged;
}

}  // namespace

ExitStatus eval_command(const RunArguments& arguments, const CompileOptions& options,
                        Console& console) {
  const auto model = std::make_shared<const Model>(
      load_either(arguments.binary, options, {available_processors(), console}));
  if (!model->head) {
    throw Error("the model has no head that gives boxes, so it has no mAP",
                "`npu compare` tells how close its tensors are to the float model's.");
  }
  const std::vector<JudgedPicture> judged =
      detect_all(model, read_annotations(arguments, *model, console), arguments, console);
  const std::optional<AveragePrecision> precision = average_precision(judged);
  if (!precision)
    throw Error("the annotations have no box of the model's classes in these pictures",
                "Give pictures that show what the model finds.");

  Json json = {{"map", precision->over_thresholds},
               {"map50", precision->at_half},
               {"pictures", judged.size()},
               {"classes", Json::array()}};
  for (const auto& [class_id, own] : precision->by_class) {
    const std::string label = label_of(model->labels, class_id);
    json["classes"].push_back({{"class", class_id}, {"label", label}, {"ap", own}});
    if (console.verbose && !console.json) console.print(fmt::format("{:6.2f}  {}", own, label));
  }
  console.print(console.json
                    ? to_text(json)
                    : fmt::format("mAP {:.2f}, mAP50 {:.2f}, on {} pictures",
                                  precision->over_thresholds, precision->at_half, judged.size()));
  return kDone;
}

}  // namespace npu::cli
