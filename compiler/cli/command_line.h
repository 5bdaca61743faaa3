// The commands and options of `npu`.
#pragma once

#include <string>
#include <vector>

#include "compiler/cli/console.h"

namespace npu::cli {

/// Returns the exit status.
int run_command_line(int count, char** words, Console& console);

struct OptionHelp {
  std::vector<std::string> names{};  ///< With their dashes. Empty for a positional argument.
  std::string value{};               ///< What it takes, as "PATH". Empty for a flag.
  std::vector<std::string> choices{};
  std::string description;
};

struct CommandHelp {
  std::string name;
  std::string description;
  std::vector<OptionHelp> options{};
};

std::vector<CommandHelp> describe_commands();

}  // namespace npu::cli
