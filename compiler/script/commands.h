// The commands of a script: those that stand for options, and those that name layers.
#pragma once

#include <filesystem>

#include "compiler/fuse/network.h"
#include "compiler/options.h"
#include "compiler/script/outcome.h"

namespace npu {

struct OptionCommand {
  const ScriptCommand& command;
  const Head* head;                     ///< May be null.
  const std::filesystem::path& folder;  ///< The script's folder.
  const CompileOptions& asked;          ///< The command line's options, which win.
  CompileOptions& options;
  ScriptOutcome& outcome;
};

/// Ignores a command that is not among list_option_commands().
void apply_option_command(const OptionCommand& call);

std::vector<std::string> list_option_commands();

/// Returns whether it has changed the graph. `head` may be null.
bool change_output_activation(const ScriptCommand& command, const Head* head, Graph& graph,
                              ScriptOutcome& outcome);

void set_quantization_parameters(const ScriptCommand& command, const Network& network,
                                 QuantizeOptions& options, ScriptOutcome& outcome);

}  // namespace npu
