#include "compiler/option_parser.h"

#include <algorithm>

#include "compiler/targets/targets.h"
#include "runtime/support/text.h"

namespace npu {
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

template <typename T>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& target,
                      const std::string& help) {
  return app.add_option(name, target, help)->delimiter(',')->allow_extra_args(false);
}

/// The options of `hailomz compile` that are not just another name for one of ours.
void add_hailo_options(CLI::App& app, CompileRequest& request) {
  app.add_option_function<int>(
         "--classes", [&request](int count) { request.options.classes = count; },
         "How many classes the head must have")
      ->check(CLI::PositiveNumber)
      ->group(kHailoOptions);
  const auto choose_chip = [&request](const std::string& chip) {
    request.hailo_chip = chip;
    request.options.target = chip == "hailo8l" ? "edge13" : "edge26";
  };
  app.add_option_function<std::string>(
         "--hw-arch", choose_chip, "Our target of that size; the file does not run on a Hailo chip")
      ->transform(CLI::IsMember({"hailo8", "hailo8l", "hailo8r"}, CLI::ignore_case))
      ->excludes("--target")
      ->group(kHailoOptions);
  app.add_flag("--performance")
      ->description("Changes nothing: the scheduler always does its best")
      ->group(kHailoOptions);
}

}  // namespace

void add_model_options(CLI::App& app, CompileOptions& options) {
  app.add_option("--input-shape", options.parse.input_shapes,
                 "Fixes an input's sizes, or resizes a YOLO, as [NAME=]1,3,480,640")
      ->allow_extra_args(false);
  add_list(app, "--mean", options.picture.mean,
           "The input is (pixel - mean) / std; one number, or one a channel");
  add_list(app, "--std", options.picture.deviation, "See --mean");
  add_choice(app, "--color", options.picture.color, color_names(),
             std::vector{ColorOrder::kRgb, ColorOrder::kBgr, ColorOrder::kGray},
             "The model's colours");
  add_choice(app, "--resize", options.picture.resize, resize_names(),
             std::vector{ResizeMode::kLetterbox, ResizeMode::kLetterboxTopLeft,
                         ResizeMode::kStretch, ResizeMode::kCrop, ResizeMode::kLine},
             "How a picture is brought to the model's size");
  add_path(app, "--labels", options.labels,
           "A file with one label or character a line, or a data set's YAML file");
  app.add_option("--head", options.head,
                 "States the head: a family such as yolov8, a recipe's JSON file, or none")
      ->type_name("NAME or PATH");
}

void add_compile_options(CLI::App& app, CompileRequest& request) {
  CompileOptions& options = request.options;
  add_path(app, "-o,--output", request.output, "The file to write");
  add_path(app, "--calib,--calib-path", options.calibration,
           "Inputs like the real ones: a folder of pictures or tensors, a video, a list of files, "
           "a data set's YAML file, .npy or .npz");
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
  add_path(app, "--report", request.report, "An HTML page to write, with the error of each layer");
  add_hailo_options(app, request);
  app.add_option("--jobs", request.jobs, "Threads to use")->check(CLI::Range(1, kMaxThreads));
  app.add_flag("--force", options.force,
               "Writes the file even if quantization has ruined the model");
}

void parse_compile_options(std::vector<std::string> words, CompileRequest& request) {
  std::ranges::reverse(words);  // As CLI11 takes them.
  CLI::App parser;
  add_compile_options(parser, request);
  try {
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "See `npu compile --help`.");
  }
}

}  // namespace npu
