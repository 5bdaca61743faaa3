#include "compiler/stages.h"

#include <fmt/core.h>

#include <atomic>

#include "compiler/calibrate/calibrate.h"
#include "compiler/calibrate/float_model.h"
#include "compiler/fuse/fuse.h"
#include "compiler/head/recognize.h"
#include "compiler/options.h"
#include "compiler/parse/graph_passes.h"
#include "compiler/script/script.h"
#include "runtime/detections/labels.h"
#include "runtime/format/binary.h"

namespace npu {
namespace {

/// The overlap threshold with which YOLOv5's and YOLOX's own programs predict.
constexpr float kObjectnessHeadIou = 0.45F;

/// `model` has the labels of the metadata, if any.
std::vector<std::string> choose_labels(const Model& model, const CompileOptions& options,
                                       Reporter& reporter) {
  if (!options.labels.empty()) return read_labels(options.labels, model);
  if (!model.head) return {};
  const std::optional<int> classes = count_classes(model);
  std::vector<std::string> labels = model.labels;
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
  const auto* grid = model.grid_head();
  Thresholds thresholds;
  if (grid != nullptr && grid->family != GridHead::Family::kYolov8)
    thresholds.iou = kObjectnessHeadIou;
  if (grid != nullptr && grid->form == GridHead::Form::kSuppressed) thresholds = grid->built_in;
  // Ready boxes have been through the model's own suppression.
  if (model.head && std::holds_alternative<BoxList>(*model.head)) thresholds.iou = 1;
  thresholds.score = options.score.value_or(thresholds.score);
  thresholds.iou = options.iou.value_or(thresholds.iou);
  return thresholds;
}

void check_classes(const Model& model, std::optional<int> wanted, Reporter& reporter) {
  const std::optional<int> classes = count_classes(model);
  if (wanted && !classes)
    reporter.warn("--classes is not checked, since the model does not say how many it has");
  if (!wanted || !classes || wanted == classes) return;
  throw Error(
      fmt::format("--classes is {}, but the model's head has {}", *wanted, *classes),
      "Check that this is the model that you trained, or leave --classes out: the head tells.");
}

Samples gather_samples(const Planned& planned, const Workers& workers) {
  const CompileOptions& options = planned.options;
  const Model& model = planned.network.model;
  OwnSamples own;
  std::vector<SampleSource> sources = list_sources(options.calibration, workers.reporter);
  sources.insert(sources.end(), options.samples.begin(), options.samples.end());
  if (!sources.empty()) {
    own = load_samples(sources, model, workers, options.calibration_size);
  } else if (needs_samples(planned.graph, planned.network)) {
    workers.reporter.warn(
        "NO CALIBRATION DATA. The ranges come from synthetic inputs, so the accuracy is unknown "
        "and is likely to be lower. Give real inputs with --calib PATH");
  }
  Samples samples = divide_samples(own, planned.graph, model, workers);
  if (own.all.empty() || !needs_samples(planned.graph, planned.network)) return samples;
  if (own_samples_suffice(planned.graph, planned.network, samples.calibration, workers)) {
    samples.calibration.widened.clear();
  } else {
    workers.reporter.inform(fmt::format(
        "the samples are few or alike, so calibration adds {} altered and synthetic pictures",
        samples.calibration.widened.size()));
  }
  return samples;
}

/// Shapes alone cannot tell corners in pixels from another tool's centres or fractions.
void confirm_box_list(Planned& planned, const Samples& samples, const Workers& workers) {
  Model& model = planned.network.model;
  const auto* list = model.head ? std::get_if<BoxList>(&*model.head) : nullptr;
  if (list == nullptr) return;
  std::vector<Sample> few = samples.calibration.all();
  few.resize(std::min<std::size_t>(few.size(), 4));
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

Planned plan(const std::filesystem::path& path, const CompileOptions& asked,
             const Workers& workers) {
  Script script(asked.script);
  Planned planned{.source = parse(path, asked.parse, workers), .options = asked};
  CompileOptions& options = planned.options;
  const bool is_float = options.quantize.precision == Precision::kFloat;
  Graph& graph = planned.graph = planned.source;
  if (!is_float) absorb_quantization(graph);

  workers.reporter.check_cancelled();
  std::optional<FoundHead> head = recognize_head(graph);
  if (script.change_outputs(head ? &head->head : nullptr, {&graph, &planned.source}))
    head = recognize_head(graph);
  script.fill_options(head ? &head->head : nullptr, options);
  const std::vector<std::string> stored_labels = recall_options(graph, options);
  const std::optional<Preprocessing> picture =
      choose_preprocessing(graph, head ? &head->head : nullptr, options.picture);

  workers.reporter.check_cancelled();
  const Graph whole = graph;
  planned.network = fuse(graph, picture, head, is_float);
  planned.postprocessing =
      find_postprocessing(whole, graph, head ? head->sources : std::vector<FoundHead::Source>());
  script.choose_layers(planned.network, options.quantize);
  script.report(workers.reporter);

  Model& model = planned.network.model;
  check_classes(model, options.classes, workers.reporter);
  model.compiler_version = version();
  model.labels = stored_labels;
  if (model.labels.empty() && graph.metadata.contains("names"))
    model.labels = parse_metadata_labels(graph.metadata.at("names"));
  model.labels = choose_labels(model, options, workers.reporter);
  model.thresholds = choose_thresholds(model, options);
  return planned;
}

Compiled quantize(Planned planned, const Workers& workers) {
  if (const std::optional<Preprocessing>& picture = planned.network.model.preprocessing)
    workers.reporter.inform("preprocessing: " + describe(*picture));
  Samples samples = gather_samples(planned, workers);
  confirm_box_list(planned, samples, workers);
  QuantizedModel quantized =
      quantize_network(planned.graph, planned.network, samples, planned.options.quantize, workers);
  return {std::move(planned), std::move(samples), std::move(quantized)};
}

}  // namespace npu
