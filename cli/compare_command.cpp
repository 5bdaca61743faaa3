#include <algorithm>
#include <mutex>

#include "cli/commands.h"
#include "compiler/stages.h"
#include "compiler/verify/compare.h"
#include "inspect/recipe.h"
#include "media/own_files.h"
#include "runtime/format/binary.h"
#include "runtime/support/json.h"

namespace npu::cli {
namespace {

/// The graph that the binary was compiled from, with its shapes and its cuts.
Graph rebuild_graph(const std::filesystem::path& source, const Model& model,
                    const Workers& workers) {
  CompileOptions options;
  for (const Port& input : model.inputs) {
    options.parse.input_shapes.push_back(input.name + "=" + to_string(input.shape));
    options.parse.start_nodes.push_back(input.name);
  }
  for (const Output& output : model.outputs) options.parse.end_nodes.push_back(output.port.name);
  options.may_stop = false;
  options.recipes.emplace();
  if (model.cell_head() != nullptr)
    options.recipes->push_back(parse_recipe(to_text(describe_recipe(model)), model.head->name));
  Reporter silent;
  try {
    return plan(source, options, {workers.jobs, silent}).graph;
  } catch (const Error& error) {
    throw Error(fmt::format("the binary does not match \"{}\": {}", source.string(), error.what()),
                "Give the ONNX model that it was compiled from.");
  }
}

std::vector<Sample> load_inputs(const RunArguments& arguments, const Model& model,
                                const Workers& workers) {
  std::vector<Sample> samples;
  for (const std::filesystem::path& input : arguments.inputs) {
    const OwnSamples loaded = load_samples(list_sources(input, workers.reporter), model, workers);
    samples.insert(samples.end(), loaded.all.begin(), loaded.all.end());
  }
  return samples;
}

void print_table(const Model& model, const std::vector<TensorError>& errors, Console& console) {
  console.print("   own  accumulated  bits  layer (SQNR in dB; higher is better)");
  for (const TensorError& error : errors) {
    const Tensor& tensor = model.tensors[error.tensor];
    console.print(fmt::format(
        "{:6.1f} {:12.1f} {:5}  {}", error.own.decibels(), error.accumulated.decibels(),
        tensor.bits, error.node.empty() ? tensor.name : error.node + " -> " + tensor.name));
  }
}

}  // namespace

ExitStatus compare_command(const RunArguments& arguments, Console& console) {
  const std::shared_ptr<const Model> model = load_binary(arguments.binary);
  const Workers workers{arguments.engine.count_threads(), console};
  const Graph graph = rebuild_graph(arguments.source, *model, workers);
  const std::vector<Sample> samples = load_inputs(arguments, *model, workers);

  Reporter silent;
  OutputFolder folder(arguments.tensors, list_input_files(arguments.inputs, silent));
  std::mutex mutex;
  const DumpValues dump = [&](int sample, const NamedArrays& wanted, const NamedArrays& got) {
    const std::lock_guard lock(mutex);
    const std::string stem = std::filesystem::path(samples[sample].name).stem().string();
    write_npz(folder.claim(stem, ".float.npz"), wanted);
    write_npz(folder.claim(stem, ".npz"), got);
  };
  const std::vector<TensorError> errors = compare_tensors(
      graph, model, arguments.engine.device, samples, workers, folder ? dump : DumpValues());

  const auto diverged = std::ranges::find_if(errors, has_diverged);
  if (!console.json) {
    print_table(*model, errors, console);
    console.print(diverged == errors.end()
                      ? fmt::format("no layer is below {} dB on its own", kDivergedDecibels)
                      : fmt::format("the first below {} dB on its own: {}", kDivergedDecibels,
                                    name_of(*model, *diverged)));
    return kDone;
  }
  Json json = {
      {"samples", samples.size()},
      {"first_diverging", diverged == errors.end() ? Json() : Json(name_of(*model, *diverged))},
      {"layers", Json::array()}};
  for (const TensorError& error : errors) {
    json["layers"].push_back({{"node", name_of(*model, error)},
                              {"tensor", model->tensors[error.tensor].name},
                              {"bits", model->tensors[error.tensor].bits},
                              {"own_sqnr_db", error.own.decibels()},
                              {"accumulated_sqnr_db", error.accumulated.decibels()}});
  }
  console.print(to_text(json));
  return kDone;
}

}  // namespace npu::cli
