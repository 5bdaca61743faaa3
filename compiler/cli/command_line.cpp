#include "compiler/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <functional>
#include <map>

#include "compiler/cli/options.h"
#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

class CommandLine {
 public:
  explicit CommandLine(Console& console) : console_(console) {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", fmt::format("gst-npu {}", version()));
    add_compile_options(
        add("compile", "Compiles an ONNX model to a binary", compile_command, compiling_),
        compiling_);
    add_compile_options(
        add("parse", "Writes the cleaned float graph, and says what would run where", parse_command,
            compiling_),
        compiling_);

    add_compile_options(add("quantize", "Writes the quantized model as standard ONNX (QDQ)",
                            quantize_command, compiling_),
                        compiling_);

    CLI::App& run =
        add("run", "Runs a binary, and prints its detections as JSON Lines", run_command, running_);
    add_path(run, "binary", running_.binary, "A .npu file", true);
    add_inputs(run, "inputs", running_,
               "Pictures, videos, .npy, .npz or raw files, or folders of them");
    add_path(run, "--tensors", running_.tensors,
             "A folder for the model's outputs, as a .npz for each input");
    add_path(run, "--draw", running_.draw, "A folder for the pictures with their boxes");
    run.add_flag(
        "--multi-label", running_.is_multi_label,
        "Gives an object a box for each class that passes, as eval does, and not only the best");
    add_run_options(run, running_);

    CLI::App& eval =
        add("eval", "Measures a detector's mAP on annotated pictures", eval_command, evaluating_);
    add_path(eval, "model", evaluating_.run.binary, "A .npu or .onnx file", true);
    add_inputs(eval, "images", evaluating_.run, "A folder of pictures");
    add_path(eval, "--annotations", evaluating_.annotations,
             "COCO JSON, or a folder of YOLO labels", true);
    add_run_options(eval, evaluating_.run);
    add_model_options(eval, evaluating_.options);

    CLI::App& compare = add("compare", "Tells each layer's error against the float model",
                            compare_command, running_);
    add_path(compare, "model", running_.source, "The ONNX model", true);
    add_path(compare, "binary", running_.binary, "The .npu file that was compiled from it", true);
    add_inputs(compare, "inputs", running_,
               "Pictures, videos, .npy, .npz or raw files, or folders of them");
    add_path(compare, "--tensors", running_.tensors,
             "A folder for every layer's values, the binary's and the float model's");
    add_run_options(compare, running_);

    CLI::App& bench = add("bench", "Measures latency and throughput", bench_command, running_);
    add_path(bench, "binary", running_.binary, "A .npu file", true);
    add_inputs(bench, "--input", running_,
               "The picture or tensors to run on; the default is synthetic");
    bench
        .add_option("--frames", running_.frames, "How many to time; the default fills two seconds")
        ->check(CLI::PositiveNumber);
    bench
        .add_option(
            "--streams", running_.streams,
            "Runs this many streams at once, as a pipeline's elements would; cuda batches them")
        ->check(CLI::Range(1, kMaxThreads));
    bench.add_flag("--layers", running_.times_layers,
                   "Adds each layer's time, and its share of the processor's measured peak");
    add_run_options(bench, running_);

    CLI::App& inspect = add("inspect", "Tells what a binary holds; with -v, each layer",
                            inspect_command, inspecting_);
    add_path(inspect, "file", inspecting_.file, "A .npu or .onnx file", true);
    inspect.add_flag("--disassemble", inspecting_.disassembles,
                     "Lists the accelerator's instructions");

    CLI::App& profile =
        add("profile", "Tells the accelerator's simulated cycles, memory and traffic",
            profile_command, profiling_);
    add_path(profile, "binary", profiling_.binary, "A .npu file", true);
    add_path(profile, "--trace", profiling_.trace, "A timeline to write, for Perfetto");

    add("doctor", "Tells what this machine has, and what is missing",
        [&] { return doctor_command(console_); });
  }

  [[nodiscard]] const CLI::App& app() const { return app_; }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      const bool is_unknown = chosen.empty() && count > 1;
      console_.fail(
          {is_unknown ? fmt::format("there is no command \"{}\"", words[1]) : error.what(),
           fmt::format("See `npu {}--help`.", chosen.empty() ? "" : chosen[0]->get_name() + " ")});
      return kWrongUsage;
    }
    return actions_.at(app_.get_subcommands()[0])();
  }

 private:
  CLI::App& add(const std::string& name, const std::string& help,
                const std::function<ExitStatus()>& action) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.add_flag("-v,--verbose", console_.verbose, "Says more");
    command.add_flag("-q,--quiet", console_.quiet, "Says only what is wrong");
    if (name != "run") command.add_flag("--json", console_.json, "Prints the result as JSON");
    actions_[&command] = action;
    return command;
  }

  template <typename Arguments>
  CLI::App& add(const std::string& name, const std::string& help,
                ExitStatus (*command)(const Arguments&, Console&), const Arguments& arguments) {
    return add(name, help, [this, command, &arguments] { return command(arguments, console_); });
  }

  Console& console_;
  CLI::App app_{"Compiles ONNX models to integer binaries, and runs them.", "npu"};
  std::map<const CLI::App*, std::function<ExitStatus()>> actions_;
  CompileArguments compiling_;
  RunArguments running_;
  EvalArguments evaluating_;
  InspectArguments inspecting_;
  ProfileArguments profiling_;
};

OptionHelp describe_option(const CLI::Option& option) {
  OptionHelp help{.description = option.get_description()};
  for (const std::string& name : option.get_snames()) help.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) help.names.push_back("--" + name);
  if (option.get_expected_max() == 0) return help;
  // As "TEXT:{auto,int8}" or "INT:INT in [0 - 256]".
  const std::string type = option.get_type_name();
  if (const std::size_t open = type.find('{'); open != std::string::npos)
    help.choices = split(type.substr(open, type.find('}') - open), "{,");
  help.value = help.names.empty()     ? option.get_name(true)
               : help.choices.empty() ? type.substr(0, type.find(':'))
                                      : join(help.choices, "|");
  return help;
}

}  // namespace

int run_command_line(int count, char** words, Console& console) {
  return CommandLine(console).run(count, words);
}

std::vector<CommandHelp> describe_commands() {
  Console console;
  const CommandLine line(console);
  std::vector<CommandHelp> commands;
  for (const CLI::App* command : line.app().get_subcommands(nullptr)) {
    CommandHelp& help =
        commands.emplace_back(CommandHelp{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options())
      help.options.push_back(describe_option(*option));
  }
  return commands;
}

}  // namespace npu::cli
