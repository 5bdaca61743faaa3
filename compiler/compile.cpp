#include "compiler/compile.h"

#include <fmt/core.h>

#include <atomic>

#include "compiler/calibrate/float_model.h"
#include "compiler/fuse/fuse.h"
#include "compiler/head/metadata_labels.h"
#include "compiler/head/output_matchers.h"
#include "compiler/parse/qdq.h"
#include "runtime/detections/labels.h"
#include "runtime/format/binary.h"

namespace npu {
namespace {

std::vector<std::string> choose_labels(const Graph& graph, const Model& model,
                                       const CompileOptions& options, Reporter& reporter) {
  const std::optional<int> classes = count_classes(model);
  if (!options.labels.empty()) return read_labels(options.labels, classes);
  if (!model.head) return {};
  const auto stored = graph.metadata.find("names");
  std::vector<std::string> labels;
  if (stored != graph.metadata.end()) labels = parse_metadata_labels(stored->second);
  if (!labels.empty() && (!classes || *classes == std::ssize(labels))) return labels;
  reporter.warn(
      labels.empty()
          ? "the model names no classes, so they go by their numbers. Give names with --labels FILE"
          : fmt::format("the model's metadata names {} classes, but its head has {}, so they go by "
                        "their numbers. Give names with --labels FILE",
                        labels.size(), classes.value_or(0)));
  labels.clear();
  for (int i = 0; i < classes.value_or(0); ++i) labels.push_back(std::to_string(i));
  return labels;
}

Thresholds choose_thresholds(const Model& model, const CompileOptions& options) {
  const auto* grid = model.head ? std::get_if<GridHead>(&*model.head) : nullptr;
  Thresholds thresholds =
      grid != nullptr && grid->form == GridHead::Form::kSuppressed ? grid->built_in : Thresholds{};
  // Ready boxes have been through the model's own suppression.
  if (model.head && std::holds_alternative<BoxList>(*model.head)) thresholds.iou = 1;
  thresholds.score = options.score.value_or(thresholds.score);
  thresholds.iou = options.iou.value_or(thresholds.iou);
  return thresholds;
}

Samples gather_samples(const Planned& planned, const CompileOptions& options,
                       const Workers& workers) {
  const Model& model = planned.network.model;
  const InputSpec spec{model.inputs, model.preprocessing};
  if (!options.calibration.empty())
    return load_samples(options.calibration, spec, count_macs(model), workers);
  if (needs_samples(planned.graph, planned.network)) {
    workers.reporter.warn(
        "NO CALIBRATION DATA. The ranges come from synthetic inputs, so the accuracy is unknown "
        "and "
        "the results may be wrong. Give real inputs with --calib PATH");
  }
  return synthetic_samples(planned.graph, spec);
}

/// Shapes alone cannot tell corners in pixels from another tool's centres or fractions.
void confirm_box_list(Planned& planned, const Samples& samples, const Workers& workers) {
  Model& model = planned.network.model;
  const auto* list = model.head ? std::get_if<BoxList>(&*model.head) : nullptr;
  if (list == nullptr) return;
  const std::vector<Sample> few(
      samples.all.begin(),
      samples.all.begin() + std::min<std::ptrdiff_t>(4, std::ssize(samples.all)));
  std::atomic<bool> is_confirmed = true;
  run_float_model(planned.graph, names_of(planned.graph.outputs), few, "", workers,
                  [&](int /*sample*/, const NamedArrays& outputs) {
                    if (!confirms_box_list(planned.graph, *list, outputs)) is_confirmed = false;
                  });
  if (is_confirmed) return;
  workers.reporter.warn(
      "the model's outputs are not corners in pixels, scores and classes, so the binary gives only "
      "its tensors");
  model.head.reset();
}

}  // namespace

Planned plan(const std::filesystem::path& path, const CompileOptions& options,
             const Workers& workers) {
  const bool is_float = options.precision == Precision::kFloat;
  Planned planned{parse(path, options.parse, workers)};
  Graph& graph = planned.graph = planned.source;
  if (!is_float) absorb_quantization(graph);

  const std::optional<Preprocessing> size = find_picture_input(graph);
  const std::optional<FoundHead> head = size ? recognize_head(graph, *size) : std::nullopt;
  const std::optional<Preprocessing> picture =
      choose_preprocessing(graph, head ? &head->head : nullptr, options.picture);
  planned.network = fuse(graph, picture, head, is_float);

  Model& model = planned.network.model;
  model.compiler_version = version();
  model.labels = choose_labels(graph, model, options, workers.reporter);
  model.thresholds = choose_thresholds(model, options);
  return planned;
}

Compiled compile(const std::filesystem::path& path, const CompileOptions& options,
                 const Workers& workers) {
  Compiled compiled{plan(path, options, workers)};
  Planned& planned = compiled.planned;
  if (const std::optional<Preprocessing>& picture = planned.network.model.preprocessing) {
    workers.reporter.inform("preprocessing: " + describe(*picture));
  }
  compiled.samples = gather_samples(planned, options, workers);
  confirm_box_list(planned, compiled.samples, workers);
  compiled.quantized = quantize_network(planned.graph, planned.network, compiled.samples,
                                        options.precision, {}, workers);
  return compiled;
}

}  // namespace npu
