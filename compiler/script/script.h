// Applies a Hailo model script, in the stages of the compiler that its commands bear on.
#pragma once

#include <filesystem>

#include "compiler/fuse/network.h"
#include "compiler/options.h"
#include "compiler/script/commands.h"

namespace npu {

class Script {
 public:
  /// An empty path gives a script with no commands. Throws for a command that is not known.
  explicit Script(const std::filesystem::path& path);

  /// Returns whether it has changed the graphs, which have the same outputs. `head` may be null.
  bool change_outputs(const Head* head, const std::vector<Graph*>& graphs);
  /// Sets the options that the script gives, unless the command line has given them.
  void fill_options(const Head* head, CompileOptions& options);
  void choose_layers(const Network& network, QuantizeOptions& options);
  /// Reports what was done with each command, on one line each.
  void report(Reporter& reporter) const;

 private:
  struct Entry {
    ScriptCommand command;
    ScriptOutcome outcome{};
  };

  std::filesystem::path folder_;
  std::vector<Entry> entries_;
};

}  // namespace npu
