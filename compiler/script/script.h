// Obeys a Hailo model script, in the stages of the compiler that its commands bear on.
#pragma once

#include "compiler/fuse/network.h"
#include "compiler/options.h"
#include "compiler/script/outcome.h"

namespace npu {

class Script {
 public:
  /// An empty path gives a script with no commands. Throws for a command that is not known.
  explicit Script(const std::filesystem::path& path);

  /// Returns whether it has changed the graphs, which have the same outputs. `head` may be null.
  bool change_outputs(const Head* head, const std::vector<Graph*>& graphs);
  /// What the command line has given stays.
  void fill_options(const Head* head, CompileOptions& options);
  void choose_layers(const Network& network, QuantizeOptions& options);
  /// One line for each command.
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
