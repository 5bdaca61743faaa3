// The commands of a script: those that stand for options, and those that name layers.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/fuse/network.h"
#include "compiler/options.h"
#include "compiler/script/syntax.h"

namespace npu {

/// What was done with a command, in parts that are told on one line.
struct ScriptOutcome {
  std::vector<std::string> parts;
  bool is_warning = false;

  void say(const std::string& text) { parts.push_back(text); }
  void warn(const std::string& text) {
    say(text);
    is_warning = true;
  }
};

/// Whether a script's name or glob, with or without the network's name before it, matches `name`.
bool matches_layer(const std::string& pattern, const std::string& name);

/// A message that the patterns match no layer, and why that may be.
std::string describe_unknown_layers(const std::vector<std::string>& patterns);

/// Throws where `word` is nearly one of the `known` ones. Others pass, as Hailo has many more.
void refuse_misspelling(const ScriptCommand& command, const std::string& word,
                        const std::vector<std::string>& known);

/// Says which of the command's keys, other than `used`, have no effect. Throws for a misspelt one.
void mention_unused_keys(const ScriptCommand& command, const std::vector<std::string>& used,
                         ScriptOutcome& outcome);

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
