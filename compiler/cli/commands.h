// The commands of `npu`. command_line.cpp turns the arguments into these.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/console.h"
#include "compiler/compile.h"
#include "runtime/session/session.h"

namespace npu::cli {

enum ExitStatus : std::uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kRuined = 3 };

struct CompileArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  std::filesystem::path report;
  std::string hailo_chip;  ///< Where the target was given as one.
  CompileOptions options;
  int jobs = available_processors();
  bool force = false;
};

struct RunArguments {
  std::filesystem::path source;  ///< The ONNX model to compare with.
  std::filesystem::path binary;
  std::vector<std::filesystem::path> inputs;
  SessionOptions session;
  std::optional<float> score;
  std::optional<float> iou;
  std::optional<int> max_detections;
  std::filesystem::path tensors;
  std::filesystem::path draw;
  int frames = 0;  ///< Of a benchmark; 0 for as many as fit a few seconds.
  int streams = 1;
  bool times_layers = false;
  bool is_multi_label = false;

  [[nodiscard]] Thresholds thresholds(const Thresholds& suggested) const {
    return {score.value_or(suggested.score), iou.value_or(suggested.iou),
            max_detections.value_or(suggested.max_detections)};
  }
};

struct EvalArguments {
  RunArguments run;        ///< Its binary may also be an ONNX model.
  CompileOptions options;  ///< For that.
  std::filesystem::path annotations;
};

struct ProfileArguments {
  std::filesystem::path binary;
  std::filesystem::path trace;
};

struct InspectArguments {
  std::filesystem::path file;
  bool disassembles = false;
};

ExitStatus profile_command(const ProfileArguments& arguments, Console& console);
ExitStatus quantize_command(const CompileArguments& arguments, Console& console);
ExitStatus eval_command(const EvalArguments& arguments, Console& console);
ExitStatus compile_command(const CompileArguments& arguments, Console& console);
ExitStatus parse_command(const CompileArguments& arguments, Console& console);
ExitStatus run_command(const RunArguments& arguments, Console& console);
ExitStatus compare_command(const RunArguments& arguments, Console& console);
ExitStatus bench_command(const RunArguments& arguments, Console& console);
ExitStatus inspect_command(const InspectArguments& arguments, Console& console);
ExitStatus doctor_command(Console& console);

}  // namespace npu::cli
