#include <algorithm>

#include "cli/commands.h"
#include "inspect/listing.h"
#include "inspect/summary.h"
#include "inspect/verdict.h"
#include "runtime/accelerator/program.h"
#include "runtime/format/binary.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

void print_layers(const Model& model, Console& console) {
  for (const Layer& layer : model.layers) {
    const Tensor& output = model.tensors[layer.output];
    console.print(
        fmt::format("  {:<13} {:>2} bits  {:<22} {:>8.2f} MMAC  {}", kind_name(layer.operation),
                    is_wide(model, layer) ? 16 : 8, to_string(output.shape),
                    static_cast<double>(count_macs(model, layer)) / 1e6, join(layer.nodes, " ")));
  }
}

}  // namespace

ExitStatus inspect_command(const RunArguments& arguments, Console& console) {
  const std::filesystem::path& path = arguments.binary;
  const bool is_source = path.extension() == ".onnx";
  const Model model = is_source ? plan_source(path, console) : *load_binary(path);
  if (console.json) {
    Json json = summarize(model);
    if (arguments.disassembles) {
      Json& lines = json["disassembly"] = Json::array();
      disassemble(model, accelerator::read_program(model),
                  [&](const std::string& line) { lines.push_back(line); });
    }
    console.print(to_text(json));
    return kDone;
  }
  console.print(is_source ? "an ONNX model, as it would be compiled"
                          : fmt::format("format version {}, written by gst-npu {}",
                                        model.format_version, model.compiler_version));
  for (const Port& input : model.inputs) console.print("input: " + describe_port(input));
  for (const Output& output : model.outputs) console.print("output: " + describe_port(output.port));
  if (model.preprocessing) console.print("preprocessing: " + describe(*model.preprocessing));
  console.print(describe_head(model));
  if (!model.labels.empty()) console.print("labels: " + join(model.labels, ", "));
  console.print(describe_placement(model, console.verbose));
  if (!is_source && !model.layers.empty()) {
    const auto wide = std::ranges::count_if(
        model.layers, [&](const Layer& layer) { return is_wide(model, layer); });
    console.print(fmt::format("precision: {} layers int8, {} int16 with {:.0f}% of the MACs",
                              std::ssize(model.layers) - wide, wide, 100 * wide_share(model)));
    console.print("accuracy: " + (model.check ? describe_verdict(model) : "no check is recorded"));
    if (model.preprocessing) console.print(describe_reuse(model));
  }
  if (const std::optional<ScheduleSection>& schedule = model.schedule) {
    console.print(fmt::format("schedule: version {}, for {}, with {} context{}", schedule->version,
                              schedule->target, schedule->contexts,
                              schedule->contexts == 1 ? "" : "s"));
  }
  if (console.verbose) print_layers(model, console);
  if (arguments.disassembles)
    disassemble(model, accelerator::read_program(model),
                [&](const std::string& line) { console.print(line); });
  return kDone;
}

}  // namespace npu::cli
