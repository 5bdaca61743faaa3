#include "compiler/cli/options.h"

#include <algorithm>

#include "compiler/targets/targets.h"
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

template <typename T>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& target,
                      const std::string& help) {
  return app.add_option(name, target, help)->delimiter(',')->allow_extra_args(false);
}

/// Those of `hailomz compile` that are not just another name for one of ours.
void add_hailo_options(CLI::App& app, CompileArguments& arguments) {
  const std::string group = "As Hailo's tools spell them";
  // There, the first word is the name of a network, and --ckpt the file.
  const CLI::Option* checkpoint =
      app.add_option("--ckpt")->description("The ONNX model")->type_name("PATH")->group(group);
  app.final_callback([&arguments, checkpoint] {
    if (*checkpoint) arguments.model = checkpoint->as<std::string>();
    if (arguments.model.empty()) throw CLI::RequiredError("model");
  });
  app.add_option_function<int>(
         "--classes", [&arguments](int count) { arguments.options.classes = count; },
         "How many classes the head must have")
      ->check(CLI::PositiveNumber)
      ->group(group);
  const auto choose_chip = [&arguments](const std::string& chip) {
    arguments.hailo_chip = chip;
    arguments.options.target = chip == "hailo8l" ? "edge13" : "edge26";
  };
  app.add_option_function<std::string>(
         "--hw-arch", choose_chip, "Our target of that size; the file does not run on a Hailo chip")
      ->transform(CLI::IsMember({"hailo8", "hailo8l", "hailo8r"}, CLI::ignore_case))
      ->excludes("--target")
      ->group(group);
  app.add_flag("--performance")
      ->description("Changes nothing: the scheduler always does its best")
      ->group(group);
}

}  // namespace

CLI::Option* add_path(CLI::App& app, const std::string& name, std::filesystem::path& target,
                      const std::string& help, bool is_required) {
  return app
      .add_option_function<std::string>(
          name, [&target](const std::string& path) { target = path; }, help)
      ->type_name("PATH")
      ->required(is_required);
}

void add_model_options(CLI::App& app, CompileOptions& options) {
  app.add_option("--input-shape", options.parse.input_shapes,
                 "Fixes an input's sizes, as [NAME=]1,3,480,640")
      ->allow_extra_args(false);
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
  add_path(app, "--labels", options.labels, "A file with one label a line");
}

void add_compile_options(CLI::App& app, CompileArguments& arguments) {
  CompileOptions& options = arguments.options;
  add_path(app, "model", arguments.model, "The ONNX model");
  add_path(app, "-o,--output", arguments.output, "The file to write", true);
  add_path(app, "--calib,--calib-path", options.calibration,
           "Inputs like the real ones: a folder of pictures or tensors, a video, a list of files, "
           ".npy or .npz");
  add_choice(
      app, "--precision", options.quantize.precision, {"auto", "int8", "int16", "float"},
      std::vector{Precision::kAuto, Precision::kInt8, Precision::kInt16, Precision::kFloat},
      "auto (the default) raises the layers that need it to 16 bits; float runs all on the host");
  app.add_option("--target", options.target,
                 "The accelerator: edge13 (the default), edge26, dsp8, or a JSON description")
      ->type_name(fmt::format("{{{}}} or PATH", join(built_in_target_names(), ",")));
  add_model_options(app, options);
  add_list(app, "--start-nodes", options.parse.start_nodes,
           "Leaves out what comes before these nodes or tensors");
  add_list(app, "--end-nodes", options.parse.end_nodes,
           "Leaves out what comes after these nodes or tensors");
  add_choice(app, "--raw", options.picture.raw_type, {"uint8", "uint16", "float32"},
             std::vector{ElementType::kUint8, ElementType::kUint16, ElementType::kFloat32},
             "The pixels' type in .bin and .raw inputs");
  add_fraction(app, "--score", options.score, "The score threshold that the binary suggests");
  add_fraction(app, "--iou", options.iou, "The overlap threshold that the binary suggests");
  add_path(app, "--script,--model-script", options.script, "A Hailo model script (.alls)");
  add_path(app, "--report", arguments.report,
           "An HTML page to write, with the error of each layer");
  add_hailo_options(app, arguments);
  app.add_option("--jobs", arguments.jobs, "Threads to use")->check(CLI::Range(1, kMaxThreads));
  app.add_flag("--force", arguments.force,
               "Writes the file even if quantization has ruined the model");
}

void add_run_options(CLI::App& app, RunArguments& arguments) {
  app.add_option(
         "--device", arguments.session.device,
         "What runs the layers; auto, the default, is cpu. cuda is unverified on a real GPU")
      ->type_name(fmt::format("{{auto,{}}}", join(device_names(), ",")));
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

}  // namespace npu::cli
