#include "compiler/self_calibration/source_model.h"

#include "compiler/option_parser.h"
#include "compiler/self_calibration/cache.h"
#include "inspect/recipe.h"
#include "runtime/format/binary.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/json.h"

namespace npu {

std::optional<Preprocessing> find_picture_input(const Model& model) {
  Graph graph{.inputs = model.inputs};
  put_picture_first(graph);
  return find_picture_input(graph);
}

SourceModel::SourceModel(const ModelFile& file, std::vector<std::string> options)
    : words_(std::move(options)) {
  parse_compile_options(words_, request_);
  if (!request_.output.empty() || !request_.report.empty()) {
    throw Error("--output and --report are no options for a model that calibrates itself",
                "Leave them out, or use `npu compile`.");
  }
  request_.model = file.has_folder ? std::filesystem::absolute(file.name) : file.name;
  request_.options.parse.content = file.bytes;
  request_.options.parse.has_folder = file.has_folder;
  key_ = make_cache_key(request_, words_);
}

bool SourceModel::is_unchanged() const {
  return make_cache_key(request_, words_) == key_;
}

CompileRequest SourceModel::with_frames(const std::vector<SharedImage>& frames) const {
  CompileRequest request = request_;
  for (const SharedImage& image : frames) request.options.samples.emplace_back(image->frame());
  return request;
}

Compilation SourceModel::compile_untried(Reporter& reporter) const {
  CompileRequest request = request_;
  request.options.quantize.precision = Precision::kFloat;
  request.options.may_stop = false;
  return compile(request, reporter);
}

Compilation SourceModel::compile_in_float(const std::vector<SharedImage>& frames,
                                          Reporter& reporter) const {
  CompileRequest request = with_frames(frames);
  request.options.quantize.precision = Precision::kFloat;
  return compile(request, reporter);
}

Compilation SourceModel::compile_calibrated(const std::vector<SharedImage>& frames,
                                            Reporter& reporter) const {
  CompileRequest request = with_frames(frames);
  request.options.quantize.has_glimpses = !has_samples();
  return compile(request, reporter);
}

Compilation SourceModel::compile_twin(const Model& calibrated, const SharedImage& frame,
                                      Reporter& reporter) const {
  // Only with a picture is an export for batches compiled for one.
  CompileRequest request = with_frames({frame});
  CompileOptions& options = request.options;
  options.calibration.clear();
  options.quantize.precision = Precision::kFloat;
  options.picture = PictureOptions::of(*calibrated.preprocessing);
  options.score = calibrated.thresholds.score;
  options.iou = calibrated.thresholds.iou;
  options.force = true;
  options.head.clear();
  options.recipes.emplace();
  if (calibrated.head)
    options.recipes->push_back(parse_recipe(to_text(describe_recipe(calibrated)), "of the binary"));
  Compilation twin = compile(request, reporter);
  twin.model.labels = calibrated.labels;
  twin.bytes = serialize_binary(twin.model);
  return twin;
}

std::optional<Error> SourceModel::find_gap(const Model& model) const {
  const bool lacks_head =
      !model.head && request_.options.head.empty() && !find_output_picture(model);
  if (!find_picture_input(model) || (model.preprocessing && !lacks_head)) return std::nullopt;
  return Error(
      fmt::format("neither the model \"{}\" nor the frames so far tell {}",
                  request_.model.filename().string(),
                  model.preprocessing ? "how its outputs become detections"
                                      : "how its pictures are normalised"),
      fmt::format("In its compile options, give {}, or --calib with pictures of what it is for.",
                  model.preprocessing ? "--head" : "--mean, --std and --color"));
}

}  // namespace npu
