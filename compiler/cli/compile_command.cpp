#include <algorithm>

#include "compiler/cli/check_outputs.h"
#include "compiler/cli/commands.h"
#include "compiler/cli/output_folder.h"
#include "compiler/cli/summary.h"
#include "compiler/graph/export.h"
#include "compiler/quantize/gate.h"
#include "compiler/quantize/qdq_model.h"
#include "compiler/report/report.h"
#include "compiler/stored_options.h"
#include "compiler/targets/targets.h"
#include "runtime/format/binary.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

void check_arguments(const CompileArguments& arguments, std::string_view extension,
                     Console& console) {
  check_outputs(arguments, extension);
  if (!arguments.options.target.empty()) load_target(arguments.options.target);
  if (arguments.hailo_chip.empty()) return;
  console.warn(
      fmt::format("--hw-arch {} stands for our own target of that size, {}. The file does not run "
                  "on a Hailo chip",
                  arguments.hailo_chip, arguments.options.target));
}

std::vector<std::string> list_facts(const Model& model, bool in_full) {
  std::vector<std::string> facts = {describe_head(model), describe_placement(model, in_full)};
  if (!model.layers.empty())
    facts.push_back(
        fmt::format("precision: {:.0f}% of the MACs at 16 bits", 100 * wide_share(model)));
  return facts;
}

void write_report(const Compiled& compiled, const CompileArguments& arguments, Console& console) {
  const Model& model = compiled.quantized.model;
  std::vector<std::string> facts = split(join(list_facts(model, false), "\n"), "\n");
  if (model.preprocessing)
    facts.insert(facts.begin(), "preprocessing: " + describe(*model.preprocessing));
  const std::filesystem::path name = arguments.report.stem().string() + "_pictures";
  const std::filesystem::path beside = arguments.report.parent_path() / name;
  std::optional<OutputFolder> folder;
  const auto save = [&](const std::string& stem, const std::string& bytes) {
    // A page that goes to a device or a pipe has nothing beside it.
    if (is_stream(arguments.report)) return std::string();
    if (!folder) folder.emplace(beside, std::vector<InputFile>());
    const std::filesystem::path path = folder->claim(stem, ".jpg");
    write_file(path, bytes);
    return (name / path.filename()).string();
  };
  write_file(arguments.report, make_report(arguments.model.filename().string(), facts, compiled,
                                           save, {arguments.jobs, console}));
  console.inform(fmt::format("wrote {}{}", arguments.report.string(),
                             folder ? ", with its pictures in " + beside.string() : ""));
}

/// Gives the verdict, and writes the report even for a ruined model, where it is needed most.
bool passes_gate(const Compiled& compiled, const CompileArguments& arguments, Console& console) {
  const Workers workers{arguments.jobs, console};
  const Model& model = compiled.quantized.model;
  for (const std::string& fact : list_facts(model, console.verbose)) console.inform(fact);
  if (!model.layers.empty()) console.inform("accuracy: " + describe_verdict(model));
  if (!arguments.report.empty()) write_report(compiled, arguments, console);
  const std::optional<Error> ruin =
      find_ruin(compiled.planned.graph, model, compiled.samples, workers);
  if (ruin) arguments.force ? console.warn(ruin->what()) : console.fail(*ruin);
  return !ruin || arguments.force;
}

void write_result(const std::string& bytes, const Compiled& compiled,
                  const CompileArguments& arguments, Console& console) {
  write_file(arguments.output, bytes);
  console.inform(fmt::format("wrote {}, {:.1f} MB", arguments.output.string(),
                             static_cast<double>(bytes.size()) / 1e6));
  if (console.json) console.print(to_text(summarize(compiled.quantized.model)));
}

}  // namespace

ExitStatus parse_command(const CompileArguments& arguments, Console& console) {
  check_arguments(arguments, ".onnx", console);
  if (!arguments.report.empty())
    console.warn("no report is written, since `npu parse` quantizes nothing");
  Planned planned = plan(arguments.model, arguments.options, {arguments.jobs, console});
  const Model& model = planned.network.model;
  store_options(model, planned.source);
  write_file(arguments.output, export_onnx(planned.source));
  console.print(console.json
                    ? to_text(summarize(model))
                    : describe_head(model) + "\n" + describe_placement(model, console.verbose));
  return kDone;
}

ExitStatus quantize_command(const CompileArguments& arguments, Console& console) {
  check_arguments(arguments, ".onnx", console);
  if (arguments.options.quantize.precision == Precision::kFloat) {
    throw Error("--precision float leaves nothing to quantize",
                "`npu parse` writes the float model.");
  }
  Compiled compiled = compile_layers(arguments.model, arguments.options, {arguments.jobs, console});
  if (!passes_gate(compiled, arguments, console)) return kRuined;
  Planned& planned = compiled.planned;
  store_options(compiled.quantized.model, planned.ending);
  write_result(
      export_qdq_model(planned.graph, planned.ending, planned.network, compiled.quantized.choices),
      compiled, arguments, console);
  return kDone;
}

ExitStatus compile_command(const CompileArguments& arguments, Console& console) {
  check_arguments(arguments, ".npu", console);
  Compiled compiled = compile(arguments.model, arguments.options, {arguments.jobs, console});
  Model& model = compiled.quantized.model;
  model.format_version = kNeededVersion;
  if (!passes_gate(compiled, arguments, console)) return kRuined;
  write_result(serialize_binary(model), compiled, arguments, console);
  return kDone;
}

}  // namespace npu::cli
