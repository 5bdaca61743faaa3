// The commands of a script that stand for options.
#pragma once

#include "compiler/options.h"
#include "compiler/script/outcome.h"

namespace npu {

struct OptionCommand {
  const ScriptCommand& command;
  const Head* head;                     ///< May be null.
  const std::filesystem::path& folder;  ///< Of the script.
  const CompileOptions& asked;          ///< On the command line, which wins.
  CompileOptions& options;
  ScriptOutcome& outcome;
};

/// Does nothing with a command of another kind.
void obey_option_command(const OptionCommand& call);

std::vector<std::string> list_option_commands();

}  // namespace npu
