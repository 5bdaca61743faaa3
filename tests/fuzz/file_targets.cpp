#include <cstdlib>

#include "compiler/data/data_set.h"
#include "compiler/graph/export.h"
#include "compiler/head/recognize.h"
#include "compiler/options.h"
#include "compiler/parse/graph_passes.h"
#include "compiler/schedule/schedule.h"
#include "compiler/script/script.h"
#include "compiler/stages.h"
#include "compiler/targets/targets.h"
#include "inspect/profile.h"
#include "media/tensor_files.h"
#include "runtime/detections/json_line.h"
#include "runtime/detections/labels.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

/// So that one refusal does not keep the file from the next reader.
template <typename Work>
void attempt(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.advice().empty()) std::abort();
  }
}

}  // namespace

void fuzz_arrays(const std::filesystem::path& file) {
  const Preprocessing picture{
      .height = 2, .width = 4, .mean = {0, 0, 0}, .deviation = {255, 255, 255}};
  const std::vector<InputSpec> specs = {
      {{{"x", ElementType::kFloat32, {1, 3, 2, 4}}}, picture},
      {{{"x", ElementType::kString, {2}}}, {}},
      {{{"x", ElementType::kInt64, {2, 3}}, {"y", ElementType::kFloat16, {}}}, {}}};
  for (const InputSpec& spec : specs) {
    attempt([&] {
      SampleFile samples(file, spec);
      for (std::int64_t i = 0; i < std::min<std::int64_t>(samples.count(), 8); ++i) samples.read();
    });
  }
}

void fuzz_labels(const std::filesystem::path& file) {
  const std::string text = read_text(file, "text");
  parse_metadata_labels(text);
  attempt([&] { parse_recipe(text, "head"); });
  attempt([&] { DataSet{file}; });
  attempt([&] { parse_class_scores(text); });
  attempt(
      [&] { read_labels(file, {.outputs = {{{.shape = {2}}}}, .head = Head{"", TaskHead()}}); });
  const std::vector<std::string> labels = read_labels(file, Model());
  attempt([&] { parse_classes(labels.back(), {labels[0], "other"}, 2); });
  const std::vector<Annotation> found = {{{0, 1, {0, 0, 9, 9}}, labels[0]}};
  if (Json::parse(json_line({.file = text}, 9, 9, found))["detections"][0]["label"] != labels[0])
    std::abort();
}

/// The steps of parse() before ONNX Runtime gets the graph, and those that read its metadata.
void fuzz_onnx(const std::filesystem::path& file) {
  Reporter silent;
  ImportedModel model = import_onnx(file);
  Graph& graph = model.graph;
  note_stated_weights(graph);
  if (graph.nodes.size() % 4 == 3) cut_at_ends(graph, {graph.nodes[1].name});
  fix_input_shapes(model, {}, silent);
  widen_small_integers(graph);
  graph.prune();
  extract_onnx(graph, names_of(graph.outputs));
  CompileOptions options;
  recall_options(graph, options);
}

void fuzz_script(const std::filesystem::path& file) {
  static Reporter silent;
  static const std::array kModels = {plan("detector.onnx", {}, {1, silent}),
                                     plan("network.onnx", {}, {1, silent})};
  const Script parsed(file);
  for (const Planned& planned : kModels) {
    attempt([&] {
      Script script = parsed;
      const std::optional<Head>& known = planned.network.model.head;
      const Head* head = known ? &*known : nullptr;
      Graph graph = planned.source;
      CompileOptions options;
      script.change_outputs(head, {&graph});
      script.fill_options(head, options);
      script.choose_layers(planned.network, options.quantize);
      script.report(silent);
      complete_preprocessing(find_picture_input(graph).value(), options.picture);
    });
  }
}

void fuzz_target(const std::filesystem::path& file) {
  static const Model kModel = toy_detector();
  Reporter silent;
  profile_program(kModel, accelerator::schedule(kModel, load_target(file), silent));
}

}  // namespace npu::test
