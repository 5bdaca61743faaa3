#include <algorithm>

#include "compiler/cli/commands.h"
#include "compiler/cli/summary.h"
#include "compiler/graph/export.h"
#include "compiler/verify/gate.h"
#include "runtime/format/binary.h"
#include "runtime/support/files.h"

namespace npu::cli {
namespace {

void check_output(const CompileArguments& arguments) {
  std::error_code ignored;
  for (const std::filesystem::path& input :
       {arguments.model, arguments.options.calibration, arguments.options.labels}) {
    if (!std::filesystem::equivalent(input, arguments.output, ignored)) continue;
    throw Error(fmt::format("the output would replace \"{}\", which is an input", input.string()),
                "Give -o another name.");
  }
  check_writable(arguments.output);
}

Json summarize_accuracy(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return nullptr;
  return {{"samples", accuracy->samples},
          {"agreement", accuracy->agreement ? Json(*accuracy->agreement) : Json()},
          {"sqnr_db", accuracy->sqnr}};
}

}  // namespace

ExitStatus parse_command(const CompileArguments& arguments, Console& console) {
  check_output(arguments);
  const Planned planned = plan(arguments.model, arguments.options, {arguments.jobs, console});
  write_file(arguments.output, export_onnx(planned.source));
  const Model& model = planned.network.model;
  console.print(console.json
                    ? to_text(summarize(model))
                    : describe_head(model) + "\n" + describe_placement(model, console.verbose));
  return kDone;
}

ExitStatus compile_command(const CompileArguments& arguments, Console& console) {
  check_output(arguments);
  const Workers workers{arguments.jobs, console};
  Compiled compiled = compile(arguments.model, arguments.options, workers);
  Model& model = compiled.quantized.model;
  model.format_version = kFormatVersion;
  console.inform(describe_head(model));
  console.inform(describe_placement(model, console.verbose));
  if (!model.layers.empty()) {
    console.inform(
        fmt::format("precision: {:.0f}% of the MACs at 16 bits", 100 * wide_share(model)));
    console.inform("accuracy: " + describe_verdict(compiled.quantized.accuracy, compiled.samples));
  }
  const std::optional<Error> ruin =
      find_ruin(compiled.planned.graph, compiled.quantized, compiled.samples, workers);
  if (ruin && !arguments.force) {
    console.fail(*ruin);
    return kRuined;
  }
  if (ruin) console.warn(ruin->what());
  const std::string bytes = serialize_binary(model);
  write_file(arguments.output, bytes);
  console.inform(fmt::format("wrote {}, {:.1f} MB", arguments.output.string(),
                             static_cast<double>(bytes.size()) / 1e6));
  if (console.json) {
    Json json = summarize(model);
    json["accuracy"] = summarize_accuracy(compiled.quantized.accuracy);
    console.print(to_text(json));
  }
  return kDone;
}

}  // namespace npu::cli
