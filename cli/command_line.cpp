#include "cli/command_line.h"

#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu::cli {

CommandLine::CommandLine() {
  app.require_subcommand(1);
  app.set_version_flag("--version", fmt::format("gst-npu {}", version()));
  add_compiler_commands(*this);

  CLI::App& run = add("run", "Runs a model, and prints its detections as JSON Lines", run_command);
  add_path(run, "binary", arguments.binary, "A .npu file, or an .onnx that calibrates itself",
           true);
  add_inputs(run, "inputs", kAnyInputs);
  add_path(run, "--tensors", arguments.tensors,
           "A folder for the model's outputs, as a .npz for each input");
  add_path(run, "--draw", arguments.draw, "A folder for the pictures with their boxes");
  run.add_flag(
      "--multi-label", arguments.is_multi_label,
      "Gives an object a box for each class that passes, as eval does, and not only the best");
  run.add_flag("--track", arguments.tracks, "Gives objects identities that last, as nputrack does");
  run.add_option("--every", arguments.every, "Runs only every Nth frame of a video")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()));
  add_reuse(run);
  add_compile_words(run);
  add_run_options(run);

  CLI::App& serve = add("serve", "Is a detector for Frigate, over ZeroMQ", serve_command);
  add_path(serve, "model", arguments.binary,
           "A .npu or .onnx file; without one, clients send theirs");
  serve.add_option("--endpoint", arguments.endpoint,
                   "Where to listen; the default is " + arguments.endpoint);
  add_compile_words(serve);
  add_run_options(serve);

  CLI::App& bench = add("bench", "Measures latency and throughput", bench_command);
  add_path(bench, "binary", arguments.binary, "A .npu file", true);
  add_inputs(bench, "--input", "The picture, video or tensors to run on; the default is synthetic");
  bench
      .add_option("--frames", arguments.frames,
                  "How many to time; the default is a video's own, or fills two seconds")
      ->check(CLI::PositiveNumber);
  bench
      .add_option(
          "--streams", arguments.streams,
          "Runs this many streams at once, as a pipeline's elements would; cuda batches them")
      ->check(CLI::Range(1, kMaxThreads));
  bench.add_flag("--layers", arguments.times_layers,
                 "Adds each layer's time, and its share of the processor's measured peak");
  add_reuse(bench);
  add_run_options(bench);

  CLI::App& inspect =
      add("inspect", "Tells what a binary holds; with -v, each layer", inspect_command);
  add_path(inspect, "file", arguments.binary, "A .npu or .onnx file", true);
  inspect.add_flag("--disassemble", arguments.disassembles, "Lists the accelerator's instructions");

  CLI::App& profile = add("profile", "Tells the accelerator's simulated cycles, memory and traffic",
                          profile_command);
  add_path(profile, "binary", arguments.binary, "A .npu file", true);
  add_path(profile, "--trace", arguments.trace, "A timeline to write, for Perfetto");

  add("doctor", "Tells what this machine has, and what is missing", doctor_command);
}

int CommandLine::run(int count, char** words) {
  try {
    app.parse(count, words);
    return commands_.at(app.get_subcommands()[0])(arguments, console_);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    const bool is_unknown = chosen.empty() && count > 1;
    console_.fail(
        {is_unknown ? fmt::format("there is no command \"{}\"", words[1]) : error.what(),
         fmt::format("See `npu {}--help`.", chosen.empty() ? "" : chosen[0]->get_name() + " ")});
    return kWrongUsage;
  } catch (const std::exception&) {
    const Error error = current_error();
    console_.fail(error);
    return error.kind() == Error::Kind::kRuinedModel ? kRuined : kFailed;
  }
}

CLI::App& CommandLine::add(const std::string& name, const std::string& help, Command command) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.add_flag("-v,--verbose", console_.verbose, "Says more");
  added.add_flag("-q,--quiet", console_.quiet, "Says only what is wrong");
  if (name != "run" && name != "serve")
    added.add_flag("--json", console_.json, "Prints the result as JSON");
  commands_[&added] = std::move(command);
  return added;
}

void CommandLine::add_run_options(CLI::App& command) {
  command
      .add_option(
          "--device", arguments.engine.device,
          "What runs the layers; auto, the default, is cpu. cuda is unverified on a real GPU")
      ->type_name(fmt::format("{{auto,{}}}", join(device_names(), ",")));
  command.add_option("--threads", arguments.engine.threads, "Threads to use; 0 for all processors")
      ->check(CLI::Range(0, kMaxThreads));
  add_fraction(command, "--score", arguments.score, "Keeps boxes that score above this");
  add_fraction(command, "--iou", arguments.iou,
               "Suppresses a box that overlaps a better one by more than this");
  command
      .add_option_function<int>(
          "--max-detections", [this](int count) { arguments.max_detections = count; },
          "The most boxes in a picture")
      ->check(CLI::Range(1, 1000000));
}

void CommandLine::add_reuse(CLI::App& command) {
  command
      .add_option_function<std::string>(
          "--reuse", [this](const std::string& word) { arguments.reuses = word == "on"; },
          "For a fixed camera's frames: keeps what has hardly changed since the frame before")
      ->check(CLI::IsMember({"on", "off"}));
}

void CommandLine::add_compile_words(CLI::App& command) {
  const auto take = [this](const std::string& text) {
    for (std::string word : CLI::detail::split_up(text))
      arguments.compile_options.push_back(CLI::detail::remove_quotes(word));
  };
  command.add_option_function<std::string>(
      "--compile-options", take,
      "For an ONNX model: options of npu compile, in one pair of quotes");
}

void CommandLine::add_inputs(CLI::App& command, const std::string& name, const std::string& help) {
  const auto take = [this](const std::vector<std::string>& paths) {
    arguments.inputs.assign(paths.begin(), paths.end());
  };
  CLI::Option* option =
      command.add_option_function<std::vector<std::string>>(name, take, help)->type_name("PATH");
  name.starts_with('-') ? option->expected(1)->allow_extra_args(false) : option->required();
}

}  // namespace npu::cli
