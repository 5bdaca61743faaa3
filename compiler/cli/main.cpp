#include <CLI/CLI.hpp>
#include <cmath>
#include <functional>
#include <map>

#include "compiler/cli/commands.h"
#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

/// An option that takes one of some words, each of which stands for the value at its index.
template <typename Target, typename Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::vector<std::string>& words, const std::vector<Value>& values,
                        const std::string& help) {
  const auto choose = [&target, words, values](const std::string& word) {
    target = values[std::ranges::find(words, word) - words.begin()];
  };
  return app.add_option_function<std::string>(name, choose, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case));
}

/// Unlike CLI::Range, it refuses "nan".
void add_fraction(CLI::App& app, const std::string& name, std::optional<float>& target,
                  const std::string& help) {
  const auto take = [&target, name](float value) {
    if (!(value >= 0 && value <= 1)) throw CLI::ValidationError(name, "give a number from 0 to 1");
    target = value;
  };
  app.add_option_function<float>(name, take, help);
}

void add_path(CLI::App& app, const std::string& name, std::filesystem::path& target,
              const std::string& help, bool is_required = false) {
  app.add_option_function<std::string>(
         name, [&target](const std::string& path) { target = path; }, help)
      ->type_name("PATH")
      ->required(is_required);
}

template <typename T>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& target,
                      const std::string& help) {
  return app.add_option(name, target, help)->delimiter(',')->allow_extra_args(false);
}

void add_compile_options(CLI::App& app, CompileArguments& arguments) {
  CompileOptions& options = arguments.options;
  add_path(app, "model", arguments.model, "The ONNX model", true);
  add_path(app, "-o,--output", arguments.output, "The file to write", true);
  add_path(app, "--calib", options.calibration,
           "Inputs like the real ones: a folder of pictures or tensors, a video, a list of files, "
           ".npy or .npz");
  add_choice(
      app, "--precision", options.precision, {"auto", "int8", "int16", "float"},
      std::vector{Precision::kAuto, Precision::kInt8, Precision::kInt16, Precision::kFloat},
      "auto (the default) raises the layers that need it to 16 bits; float runs all on the host");
  app.add_option("--input-shape", options.parse.input_shapes,
                 "Fixes an input's sizes, as [NAME=]1,3,480,640")
      ->allow_extra_args(false);
  add_list(app, "--start-nodes", options.parse.start_nodes,
           "Leaves out what comes before these nodes or tensors");
  add_list(app, "--end-nodes", options.parse.end_nodes,
           "Leaves out what comes after these nodes or tensors");
  add_list(app, "--mean", options.picture.mean,
           "The input is (pixel - mean) / std; one number, or one a channel");
  add_list(app, "--std", options.picture.deviation, "See --mean");
  add_choice(app, "--color", options.picture.color, color_names(),
             std::vector{ColorOrder::kRgb, ColorOrder::kBgr, ColorOrder::kGray},
             "The model's colours");
  add_choice(app, "--resize", options.picture.resize, resize_names(),
             std::vector{ResizeMode::kLetterbox, ResizeMode::kLetterboxTopLeft,
                         ResizeMode::kStretch, ResizeMode::kCrop},
             "How a picture is brought to the model's size");
  add_choice(app, "--raw", options.picture.raw_type, {"uint8", "uint16", "float32"},
             std::vector{ElementType::kUint8, ElementType::kUint16, ElementType::kFloat32},
             "The pixels' type in .bin and .raw inputs");
  add_fraction(app, "--score", options.score, "The score threshold that the binary suggests");
  add_fraction(app, "--iou", options.iou, "The overlap threshold that the binary suggests");
  add_path(app, "--labels", options.labels, "A file with one label a line");
  app.add_option("--jobs", arguments.jobs, "Threads to use")->check(CLI::Range(1, kMaxThreads));
  app.add_flag("--force", arguments.force,
               "Writes the file even if quantization has ruined the model");
}

void add_run_options(CLI::App& app, RunArguments& arguments) {
  app.add_option("--device", arguments.session.device,
                 "auto, or one of: " + join(device_names(), ", "));
  app.add_option("--threads", arguments.session.threads, "Threads to use; 0 for all processors")
      ->check(CLI::Range(0, kMaxThreads));
  add_fraction(app, "--score", arguments.score, "Keeps boxes that score above this");
  add_fraction(app, "--iou", arguments.iou,
               "Suppresses a box that overlaps a better one by more than this");
  app.add_option_function<int>(
         "--max-detections", [&arguments](int count) { arguments.max_detections = count; },
         "The most boxes in a picture")
      ->check(CLI::Range(1, 1000000));
}

void add_inputs(CLI::App& app, const std::string& name, RunArguments& arguments,
                const std::string& help) {
  const auto take = [&arguments](const std::vector<std::string>& paths) {
    arguments.inputs.assign(paths.begin(), paths.end());
  };
  CLI::Option* option =
      app.add_option_function<std::vector<std::string>>(name, take, help)->type_name("PATH");
  name.starts_with('-') ? option->expected(1)->allow_extra_args(false) : option->required();
}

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

    CLI::App& run =
        add("run", "Runs a binary, and prints its detections as JSON Lines", run_command, running_);
    add_path(run, "binary", running_.binary, "A .npu file", true);
    add_inputs(run, "inputs", running_,
               "Pictures, videos, .npy, .npz or raw files, or folders of them");
    add_path(run, "--tensors", running_.tensors,
             "A folder for the model's outputs, as a .npz for each input");
    add_path(run, "--draw", running_.draw, "A folder for the pictures with their boxes");
    add_run_options(run, running_);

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
    add_run_options(bench, running_);

    add_path(add("inspect", "Tells what a binary holds; with -v, each layer", inspect_command,
                 running_.binary),
             "file", running_.binary, "A .npu or .onnx file", true);
    add("doctor", "Tells what this machine has, and what is missing",
        [&] { return doctor_command(console_); });
  }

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
};

}  // namespace
}  // namespace npu::cli

int main(int count, char** words) {
  npu::cli::Console console;
  try {
    return npu::cli::CommandLine(console).run(count, words);
  } catch (const npu::Error& error) {
    console.fail(error);
  } catch (const std::bad_alloc&) {
    console.fail({"out of memory", "Try fewer --jobs, or a smaller input."});
  } catch (const std::exception& error) {
    console.fail({error.what(),
                  "This is a fault in gst-npu. Please report it, with the command and the model."});
  }
  return npu::cli::kFailed;
}
