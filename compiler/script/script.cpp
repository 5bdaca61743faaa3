#include "compiler/script/script.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/script/commands.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kOutputCommand = "change_output_activation";
constexpr const char* kLayerCommand = "quantization_param";

/// Hailo's commands that steer its own allocator and tools.
constexpr std::string_view kAllocatorCommands =
    "allocator_param bucket buffers cascade compilation_param concat context "
    "context_compilation_param context_performance_param context_resources_param "
    "context_switch_param ddr defuse feature_splitter force_mapping force_route format_conversion "
    "from_tf hef_param internal_allocator_param logger_param merge mirror network_group "
    "optimize_buffers output_layer output_mux performance_param place platform_param portal "
    "print_buffers remove_node resources_param set_seed shape_splitter shortcut strategy "
    "transpose_concat";
/// Hailo's commands that add layers at a model's ends.
constexpr std::string_view kEndCommands = "logits_layer resize transpose";

/// Turns "context_0.place" into "place".
std::string without_scope(const std::string& name) {
  return name.substr(name.rfind('.') + 1);
}

void require_known(const ScriptCommand& command) {
  std::vector<std::string> known = list_option_commands();
  known.insert(known.end(), {kOutputCommand, kLayerCommand});
  if (std::ranges::count(known, command.name) > 0) return;
  const std::vector<std::string> ignored =
      split(fmt::format("{} {}", kAllocatorCommands, kEndCommands), " ");
  if (std::ranges::count(ignored, without_scope(command.name)) > 0) return;
  known.insert(known.end(), ignored.begin(), ignored.end());
  throw command.error("there is no such command",
                      fmt::format("The nearest is {}. Correct it, or put # before the command.",
                                  nearest(command.name, known).at(0)));
}

ScriptOutcome describe_ignored(const ScriptCommand& command) {
  if (std::ranges::count(split(kEndCommands, " "), command.name) == 0)
    return {{"ignored: it steers Hailo's own allocator, and our scheduler needs no hints"}};
  return {{"ignored: frames of any size are fitted to the ONNX model's input, and the outputs stay "
           "that model's"},
          true};
}

}  // namespace

Script::Script(const std::filesystem::path& path) : folder_(path.parent_path()) {
  if (path.empty()) return;
  for (const ScriptCommand& command : parse_script(read_text(path, "script"), path.string())) {
    require_known(command);
    entries_.push_back({command});
  }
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
    apply_option_command({command, head, folder_, asked, options, outcome});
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
