#include "compiler/script/script.h"

#include <fmt/format.h>

#include "compiler/script/layer_commands.h"
#include "compiler/script/option_commands.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kOutputCommand = "change_output_activation";
constexpr const char* kLayerCommand = "quantization_param";

ScriptOutcome describe_ignored(const ScriptCommand& command) {
  const std::vector<std::string> placing = {
      "allocator_param",      "buffers",          "compilation_param", "context",
      "context_switch_param", "defuse",           "hef_param",         "logger_param",
      "network_group",        "optimize_buffers", "performance_param", "place",
      "platform_param",       "resources_param",  "shortcut"};
  if (std::ranges::count(placing, command.name) > 0) {
    return {{"ignored: it steers Hailo's own allocator, and our scheduler needs no hints"}};
  }
  std::vector<std::string> known = list_option_commands();
  known.insert(known.end(), {kOutputCommand, kLayerCommand});
  return {{fmt::format(
              "ignored: it is not among the commands that are obeyed, of which the nearest is {}",
              nearest(command.name, known).at(0))},
          true};
}

}  // namespace

Script::Script(const std::filesystem::path& path) : folder_(path.parent_path()) {
  if (path.empty()) return;
  for (const ScriptCommand& command : parse_script(read_text(path, "script"), path.string()))
    entries_.push_back({command});
}

bool Script::change_outputs(const Head* head, const std::vector<Graph*>& graphs) {
  bool has_changed = false;
  for (auto& [command, outcome] : entries_) {
    if (command.name != kOutputCommand) continue;
    for (Graph* graph : graphs) {
      outcome = {};
      has_changed = change_output_activation(command, head, *graph, outcome) || has_changed;
    }
  }
  return has_changed;
}

void Script::fill_options(const Head* head, CompileOptions& options) {
  const CompileOptions asked = options;
  for (auto& [command, outcome] : entries_)
    obey_option_command({command, head, folder_, asked, options, outcome});
}

void Script::choose_layers(const Network& network, QuantizeOptions& options) {
  for (auto& [command, outcome] : entries_) {
    if (command.name == kLayerCommand)
      set_quantization_parameters(command, network, options, outcome);
  }
}

void Script::report(Reporter& reporter) const {
  for (const auto& [command, own] : entries_) {
    const ScriptOutcome outcome = own.parts.empty() ? describe_ignored(command) : own;
    const std::string text =
        fmt::format("{}: {}: {}", command.place, command.name, join(outcome.parts, "; "));
    outcome.is_warning ? reporter.warn(text) : reporter.inform(text);
  }
}

}  // namespace npu
