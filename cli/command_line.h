// The commands and options of `npu`.
#pragma once

#include <functional>
#include <map>

#include "cli/commands.h"
#include "runtime/support/cli_options.h"

namespace npu::cli {

class CommandLine {
 public:
  using Command = std::function<ExitStatus(const RunArguments&, Console&)>;

  CommandLine();

  /// Returns the exit status.
  int run(int count, char** words);

  CLI::App& add(const std::string& name, const std::string& help, Command command);
  /// Adds the device, the threads and the thresholds.
  void add_run_options(CLI::App& command);
  /// Adds positional arguments, or an option for one input if the name starts with a dash.
  void add_inputs(CLI::App& command, const std::string& name, const std::string& help);

  CLI::App app{"Compiles ONNX models to integer binaries, and runs them.", "npu"};
  RunArguments arguments;

 private:
  void add_reuse(CLI::App& command);
  void add_compile_words(CLI::App& command);

  Console console_;
  std::map<const CLI::App*, Command> commands_;
};

inline constexpr const char* kAnyInputs =
    "Pictures, videos, .npy, .npz or raw files, or folders of them";

/// Adds compile, parse, quantize, eval and compare.
void add_compiler_commands(CommandLine& line);

}  // namespace npu::cli
