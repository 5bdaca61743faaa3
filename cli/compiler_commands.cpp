#include "cli/command_line.h"
#include "compiler/data/data_set.h"
#include "compiler/option_parser.h"

namespace npu::cli {
namespace {

void add_compile_command(CommandLine& line, const std::string& name, const std::string& help,
                         CompileRequest::Product product) {
  const auto request = std::make_shared<CompileRequest>(CompileRequest{.product = product});
  CLI::App& command =
      line.add(name, help, [request](const RunArguments& /*unused*/, Console& console) {
        return compile_command(*request, console);
      });
  add_path(command, "model", request->model, "The ONNX model");
  add_compile_options(command, *request);
  command.get_option("--output")->required();
  // For `hailomz compile`, the first word is the name of a network, and --ckpt is the file.
  const CLI::Option* checkpoint = command.add_option("--ckpt")
                                      ->description("The ONNX model")
                                      ->type_name("PATH")
                                      ->group(kHailoOptions);
  command.final_callback([request, checkpoint] {
    if (*checkpoint) request->model = checkpoint->as<std::string>();
    if (request->model.empty()) throw CLI::RequiredError("model");
  });
}

}  // namespace

void add_compiler_commands(CommandLine& line) {
  using enum CompileRequest::Product;
  add_compile_command(line, "compile", "Compiles an ONNX model to a binary", kBinary);
  add_compile_command(line, "parse",
                      "Writes the cleaned float graph, and says what would run where", kFloatModel);
  add_compile_command(line, "quantize", "Writes the quantized model as standard ONNX (QDQ)",
                      kQdqModel);

  const auto options = std::make_shared<CompileOptions>();
  CLI::App& eval = line.add("eval", "Measures a detector's mAP on annotated pictures",
                            [options](const RunArguments& arguments, Console& console) {
                              return eval_command(arguments, *options, console);
                            });
  add_path(eval, "model", line.arguments.binary, "A .npu or .onnx file", true);
  line.add_inputs(eval, "images", "A folder of pictures, or a data set's YAML file");
  add_path(eval, "--annotations", line.arguments.annotations,
           "COCO JSON, or a folder of YOLO labels. A data set has its own");
  line.add_run_options(eval);
  add_model_options(eval, *options);
  eval.final_callback([&arguments = line.arguments] {
    if (arguments.annotations.empty() && !is_data_set(arguments.inputs[0]))
      throw CLI::RequiredError("--annotations");
  });

  CLI::App& compare =
      line.add("compare", "Tells each layer's error against the float model", compare_command);
  add_path(compare, "model", line.arguments.source, "The ONNX model", true);
  add_path(compare, "binary", line.arguments.binary, "The .npu file that was compiled from it",
           true);
  line.add_inputs(compare, "inputs", kAnyInputs);
  add_path(compare, "--tensors", line.arguments.tensors,
           "A folder for every layer's values, the binary's and the float model's");
  line.add_run_options(compare);
}

}  // namespace npu::cli
