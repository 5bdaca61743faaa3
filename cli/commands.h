// The commands of `npu`. command_line.cpp and compiler_commands.cpp read their arguments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "runtime/engine/engine.h"

namespace npu {
struct CompileOptions;
struct CompileRequest;
}  // namespace npu

namespace npu::cli {

enum ExitStatus : std::uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kRuined = 3 };

/// The arguments of all commands that read a binary. Each command uses some.
struct RunArguments {
  std::filesystem::path source;  ///< The ONNX model to compare with.
  std::filesystem::path binary;
  std::vector<std::filesystem::path> inputs;
  std::vector<std::string> compile_options;  ///< For an ONNX model that calibrates itself.
  EngineOptions engine;
  std::string endpoint = "tcp://127.0.0.1:5555";
  std::optional<float> score;
  std::optional<float> iou;
  std::optional<int> max_detections;
  std::filesystem::path tensors;
  std::filesystem::path draw;
  std::filesystem::path annotations;
  std::filesystem::path trace;
  int frames = 0;  ///< How many a benchmark times. 0 is as many as fit a few seconds.
  int streams = 1;
  int every = 1;
  bool tracks = false;
  bool reuses = false;  ///< Whether reuse is lossy. Exact reuse needs no option.
  bool times_layers = false;
  bool is_multi_label = false;
  bool disassembles = false;

  [[nodiscard]] Thresholds thresholds(const Thresholds& suggested) const {
    return {score.value_or(suggested.score), iou.value_or(suggested.iou),
            max_detections.value_or(suggested.max_detections)};
  }
};

ExitStatus run_command(const RunArguments& arguments, Console& console);
ExitStatus serve_command(const RunArguments& arguments, Console& console);
ExitStatus bench_command(const RunArguments& arguments, Console& console);
ExitStatus inspect_command(const RunArguments& arguments, Console& console);
ExitStatus profile_command(const RunArguments& arguments, Console& console);
ExitStatus doctor_command(const RunArguments& arguments, Console& console);

/// Times a model briefly on this CPU, as `npu bench` would, and gives the line that says so.
std::string measure_speed(const std::shared_ptr<const Model>& model);

// The rest needs the compiler. In a camera's build, missing.cpp stands in for what is called.
bool has_compiler();
/// An ONNX model as it would be compiled, with no numbers in its layers.
Model plan_source(const std::filesystem::path& path, Console& console);
ExitStatus compile_command(const CompileRequest& request, Console& console);
ExitStatus compare_command(const RunArguments& arguments, Console& console);
/// The binary may also be an ONNX model, which `options` are for.
ExitStatus eval_command(const RunArguments& arguments, const CompileOptions& options,
                        Console& console);

}  // namespace npu::cli
