#include "compiler/stages.h"

#include <fmt/core.h>

#include "compiler/calibrate/calibrate.h"
#include "compiler/data/data_set.h"
#include "compiler/fuse/fuse.h"
#include "compiler/head/recognize.h"
#include "compiler/head/resize_export.h"
#include "compiler/options.h"
#include "compiler/parse/graph_passes.h"
#include "compiler/script/script.h"
#include "compiler/trial/decide.h"
#include "runtime/detections/labels.h"
#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// The label of a head that has one class and no name for it.
std::string name_only_class(const Head& head) {
  using enum TaskHead::Task;
  if (head.is(kText) || head.is(kTextRegions)) return "text";
  if (head.is(kMatte)) return "foreground";
  return head.task() != nullptr && head.task()->task > kClassMap ? head.name : "";
}

/// `model` has the labels of the metadata, if any.
std::vector<std::string> choose_labels(const Model& model, const CompileOptions& options,
                                       Reporter& reporter) {
  // The label file of a model that reads text is its alphabet.
  if (!options.labels.empty() && !model.has_task(TaskHead::Task::kText))
    return read_any_labels(options.labels, model);
  if (!model.gives_detections()) return {};
  const std::optional<int> classes = count_classes(model);
  std::vector<std::string> labels = model.labels;
  if (labels.empty() && is_data_set(options.calibration))
    labels = DataSet(options.calibration).names();
  if (!labels.empty() && (!classes || *classes == std::ssize(labels))) return labels;
  if (const std::string name = name_only_class(*model.head); !name.empty()) return {name};
  reporter.warn(
      model.labels.empty()
          ? "the model names no classes, so they go by their numbers. Give names with --labels FILE"
          : fmt::format("the model's metadata names {} classes, but its head has {}, so they go by "
                        "their numbers. Give names with --labels FILE",
                        labels.size(), classes.value_or(0)));
  labels.clear();
  for (int i = 0; i < classes.value_or(0); ++i) labels.push_back(std::to_string(i));
  return labels;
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
  if (!planned.sources.empty()) {
    own = load_samples(planned.sources, model, workers, options.calibration_size);
  } else if (needs_samples(planned.graph, planned.network)) {
    workers.reporter.warn(
        "NO CALIBRATION DATA. The ranges come from synthetic inputs, so the accuracy is unknown "
        "and is likely to be lower. Give real inputs with --calib PATH");
  }
  return divide_samples(own, planned.graph, model, workers);
}

/// Drops the widened samples where the user's own need none beside them.
void settle_widening(const Network& network, SampleSet& samples, Survey& survey,
                     Reporter& reporter) {
  if (samples.own.empty() || samples.widened.empty() || survey.tensors.empty()) return;
  const Model& model = network.model;
  // Photographs may drive every channel, and yet show no text to measure agreement on.
  const bool needs_text =
      model.has_task(TaskHead::Task::kText) || model.has_task(TaskHead::Task::kTextRegions);
  if (needs_text) {
    reporter.inform(fmt::format("calibration adds {} altered pictures and drawn ones of text",
                                samples.widened.size()));
  } else if (own_samples_suffice(network, survey, reporter)) {
    samples.widened.clear();
    survey.drop_widened();
  } else {
    reporter.inform(fmt::format(
        "the samples are few or alike, so calibration adds {} altered and synthetic pictures",
        samples.widened.size()));
  }
}

/// Parses the model, at another size or for one picture in place of a batch where that is wanted.
Graph load_graph(const std::filesystem::path& path, const ParseOptions& options,
                 const std::vector<SampleSource>& sources, const Workers& workers) try {
  Graph graph = parse(path, options, workers);
  if (!options.input_shapes.empty() || std::ranges::any_of(sources, holds_arrays)) return graph;
  std::optional<Graph> single = take_one_of_batch(graph, workers);
  if (!single ||
      (sources.empty() && propose_heads(*single, *find_picture_input(*single), {}).heads.empty()))
    return graph;
  workers.reporter.inform(
      fmt::format("the model was exported for batches of {}, and is compiled for one picture",
                  graph.inputs[0].shape[0]));
  return std::move(*single);
} catch (const FixedSizeError& error) {
  ParseOptions native = options;
  native.input_shapes.clear();
  std::optional<Graph> resized;
  if (options.input_shapes.size() == 1)
    resized = resize_export(parse(path, native, workers), error.wanted, workers);
  if (!resized) throw;
  return std::move(*resized);
}

HeadRequest make_head_request(const CompileOptions& options) {
  HeadRequest request{options.head.empty() ? options.recipes : load_recipes(options.head)};
  if (options.labels.empty()) return request;
  request.label_lines = is_data_set(options.labels)
                            ? DataSet(options.labels).names()
                            : split_characters(valid_utf8(read_text(options.labels, "label file")));
  return request;
}

const Head* likeliest_head(const HeadProposals& proposals) {
  return !proposals.heads.empty() ? &proposals.heads[0].head : nullptr;
}

/// Applies the script's changes to the outputs, and settles the head and the preprocessing.
Decision recognize(Planned& planned, Script& script, const Workers& workers) {
  Graph& graph = planned.graph;
  const std::vector<Port> inputs = graph.inputs;
  put_picture_first(graph);
  const std::optional<Preprocessing> input = find_picture_input(graph);
  CompileOptions options = planned.options;
  recall_options(graph, options);
  const HeadRequest request = make_head_request(options);
  const auto propose = [&] {
    return input ? propose_heads(graph, *input, request) : HeadProposals();
  };
  HeadProposals proposals = propose();
  if (script.change_outputs(likeliest_head(proposals), {&graph, &planned.source}))
    proposals = propose();

  // The script is asked again, for its report, once the head is known.
  options = planned.options;
  Script(script).fill_options(likeliest_head(proposals), options);
  recall_options(graph, options);
  const bool is_stated = request.stated && !request.stated->empty();
  if (!input && (options.picture.says_anything() || is_stated)) {
    throw Error(
        "--mean, --std, --color, --resize, --raw and --head are for a model whose only input is "
        "one picture of 1 or 3 channels",
        "Leave them out, and give the model .npy or .npz files of what it takes.");
  }
  if (is_stated && request.stated->front().is_from_file)
    options.picture = options.picture.or_else(request.stated->front().picture);
  Decision decision;
  if (input) {
    decision = decide(
        graph, *input, std::move(proposals),
        {options.picture, planned.sources, is_stated, options.force, options.may_stop}, workers);
  }
  if (!decision.picture) graph.inputs = inputs;
  const bool is_proven = decision.head && decision.head->proof == HeadProposal::Proof::kGraph;
  planned.settled = {!decision.is_only_usual, request.stated || (decision.head && !is_proven)};
  return decision;
}

}  // namespace

Planned plan(const std::filesystem::path& path, const CompileOptions& asked,
             const Workers& workers) {
  Script script(asked.script);
  std::vector<SampleSource> sources = list_sources(asked.calibration, workers.reporter);
  sources.insert(sources.end(), asked.samples.begin(), asked.samples.end());
  Planned planned{.source = load_graph(path, asked.parse, sources, workers),
                  .options = asked,
                  .sources = sources};
  CompileOptions& options = planned.options;
  const bool is_float = options.quantize.precision == Precision::kFloat;
  Graph& graph = planned.graph = planned.source;
  if (!is_float) absorb_quantization(graph);

  workers.reporter.check_cancelled();
  const Decision decision = recognize(planned, script, workers);
  script.fill_options(decision.head ? &decision.head->head : nullptr, options);
  const std::vector<std::string> stored_labels = recall_options(graph, options);
  if (decision.picture) planned.preprocessing_source = decision.source;

  workers.reporter.check_cancelled();
  const std::optional<FoundHead> head =
      decision.head ? std::optional(adopt_head(graph, *decision.head)) : std::nullopt;
  const Graph whole = graph;
  planned.network = fuse(graph, decision.picture, head, is_float);
  planned.postprocessing = find_postprocessing(whole, graph);
  script.choose_layers(planned.network, options.quantize);
  script.report(workers.reporter);

  Model& model = planned.network.model;
  check_classes(model, options.classes, workers.reporter);
  model.compiler_version = version();
  model.labels = stored_labels;
  if (model.labels.empty() && graph.metadata.contains("names"))
    model.labels = parse_metadata_labels(graph.metadata.at("names"));
  model.labels = choose_labels(model, options, workers.reporter);
  if (decision.head) model.thresholds = decision.head->thresholds;
  model.thresholds.score = options.score.value_or(model.thresholds.score);
  model.thresholds.iou = options.iou.value_or(model.thresholds.iou);
  return planned;
}

Compiled quantize(Planned planned, const Workers& workers) {
  if (const std::optional<Preprocessing>& picture = planned.network.model.preprocessing)
    workers.reporter.inform(
        fmt::format("preprocessing: {}, {}", describe(*picture), planned.preprocessing_source));
  Samples samples = gather_samples(planned, workers);
  const QuantizeOptions& options = planned.options.quantize;
  std::optional<ReferenceMaker> maker;
  if (may_search(planned.graph, planned.network, samples, options))
    maker.emplace(planned.graph, planned.network);
  std::vector<Reference> references(samples.calibration.all().size());
  Survey survey = survey_samples(
      planned.graph, planned.network, samples.calibration,
      maker ? maker->wanted_values() : std::set<std::string>(),
      [&](int sample, const NamedArrays& values) {
        if (maker) references[sample] = maker->make(values);
      },
      workers);
  settle_widening(planned.network, samples.calibration, survey, workers.reporter);
  references.resize(samples.calibration.all().size());
  QuantizedModel quantized = quantize_network(planned.graph, planned.network, samples, survey,
                                              std::move(references), options, workers);
  return {std::move(planned), std::move(samples), std::move(quantized)};
}

}  // namespace npu
