#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/script/commands.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

bool is_activation(const Node& node) {
  return node.is_any({"Sigmoid", "Relu", "Tanh", "LeakyRelu", "Clip", "Softplus", "Elu",
                      "HardSigmoid", "HardSwish"});
}

/// The nodes that end in the output: its activation, if it has one, and the layer before that.
std::vector<const Node*> list_last_nodes(const GraphIndex& links, const std::string& output) {
  std::vector<const Node*> nodes;
  for (const Node* node = links.producer(output); node != nullptr;
       node = links.producer(node->inputs[0])) {
    if (!node->is("Identity")) nodes.push_back(node);
    if (!node->is("Identity") && !is_activation(*node)) break;
  }
  return nodes;
}

/// Makes `type` the output's activation, or removes it for "". Returns whether that is a change.
bool end_output_in(Graph& graph, const std::string& output, const std::string& type) {
  const GraphIndex links(graph);
  const Node& last = *list_last_nodes(links, output).at(0);
  if (is_activation(last) ? last.type == type : type.empty()) return false;
  const std::string name = last.name;
  const Shape shape = *graph.shape(output);
  const std::string before = graph.add_value(output + "/before", shape);
  std::string value = is_activation(last) ? last.inputs[0] : before;
  for (Node& node : graph.nodes) {
    std::ranges::replace(node.inputs, output, before);
    std::ranges::replace(node.outputs, output, before);
  }
  // The layer's own value gets a new name, since it is no longer the source model's.
  if (!type.empty()) {
    const std::string activated = graph.add_value(output + "/" + type, shape);
    graph.nodes.push_back({name, type, {std::exchange(value, activated)}, {activated}});
  }
  graph.nodes.push_back({name, "Identity", {value}, {output}});
  graph.prune();
  return true;
}

std::vector<std::string> find_named_outputs(const Graph& graph,
                                            const std::vector<std::string>& patterns,
                                            std::vector<std::string>& unknown) {
  const GraphIndex links(graph);
  std::vector<std::string> outputs;
  for (const std::string& pattern : patterns) {
    const std::size_t before = outputs.size();
    for (const Port& port : graph.outputs) {
      const std::vector<const Node*> nodes = list_last_nodes(links, port.name);
      const auto is_named = [&](const Node* node) { return matches_layer(pattern, node->name); };
      if (graph.is_static_float(port.name) && !nodes.empty() &&
          (matches_layer(pattern, port.name) || std::ranges::any_of(nodes, is_named))) {
        outputs.push_back(port.name);
      }
    }
    if (outputs.size() == before) unknown.push_back(pattern);
  }
  return outputs;
}

std::set<int> find_named_layers(const Model& model, const std::vector<std::string>& patterns,
                                std::vector<std::string>& unknown) {
  std::set<int> layers;
  for (const std::string& pattern : patterns) {
    const auto is_named = [&](const std::string& name) { return matches_layer(pattern, name); };
    bool is_known = false;
    for (int i = 0; i < std::ssize(model.layers); ++i) {
      const Layer& layer = model.layers[i];
      if (std::ranges::none_of(layer.nodes, is_named) &&
          !is_named(model.tensors[layer.output].name))
        continue;
      layers.insert(i);
      is_known = true;
    }
    if (!is_known) unknown.push_back(pattern);
  }
  return layers;
}

void force_ranges(const ScriptCommand& command, const std::string& key, const Network& network,
                  const std::set<int>& layers, QuantizeOptions& options, ScriptOutcome& outcome) {
  if (command.find(key) == nullptr) return;
  const std::vector<float> ends = command.numbers(key);
  if (ends.size() != 2 || ends[0] >= ends[1])
    throw command.error(fmt::format("{} is {}", key, command.word(key)),
                        "Give the lower end and the upper, as [0, 1].");
  if (layers.empty()) return;
  int forced = 0;
  for (const int index : layers) {
    const Layer& layer = network.model.layers[index];
    for (const int each : key.ends_with("out") ? std::vector{layer.output} : tensors_read(layer)) {
      const int tensor = network.scale_owner(each);
      // A forced range is meant for scores after the sigmoid, but the head keeps their logits.
      if (network.tensors[tensor].holds_scores ||
          network.tensors[tensor].kind != TensorPlan::Kind::kMeasured)
        continue;
      options.ranges[tensor] = {std::min(ends[0], 0.0F), std::max(ends[1], 0.0F)};
      ++forced;
    }
  }
  outcome.say(forced == 0 ? key + " is not needed: the head keeps logits, in a range of their own"
                          : fmt::format("{} tensor{} the range {} to {}", forced,
                                        forced == 1 ? " has" : "s have", ends[0], ends[1]));
}

}  // namespace

bool change_output_activation(const ScriptCommand& command, const Head* head, Graph& graph,
                              ScriptOutcome& outcome) {
  const std::size_t count = command.arguments.size() + command.keywords.count("activation");
  const std::string wanted = command.word("activation", std::max<std::size_t>(count, 1) - 1);
  const std::map<std::string, std::string> types = {
      {"sigmoid", "Sigmoid"},   {"relu", "Relu"}, {"tanh", "Tanh"},
      {"softplus", "Softplus"}, {"exp", "Exp"},   {"linear", ""}};
  if (!types.contains(wanted)) {
    throw command.error(fmt::format("\"{}\" is no activation that can be put there", wanted),
                        "Give sigmoid, relu, tanh, softplus, exp or linear.");
  }
  const ScriptValue* named =
      command.find("output_layer", count > 1 ? std::optional<std::size_t>(0) : std::nullopt);
  const std::vector<std::string> patterns =
      named != nullptr ? named->words() : std::vector<std::string>{"*"};
  std::vector<std::string> unknown;
  if (head != nullptr && head->task() == nullptr) {
    std::ranges::copy_if(patterns, std::back_inserter(unknown), [&](const std::string& pattern) {
      return std::ranges::none_of(graph.nodes, [&](const Node& node) {
        return matches_layer(pattern, node.name) || matches_layer(pattern, node.outputs[0]);
      });
    });
    if (!unknown.empty()) outcome.warn(describe_unknown_layers(unknown));
    wanted == "sigmoid"
        ? outcome.say("the head already has the sigmoid, which is not applied twice")
        : outcome.warn("ignored: the head decodes the outputs as the model has them");
    return false;
  }
  bool has_changed = false;
  for (const std::string& output : find_named_outputs(graph, patterns, unknown)) {
    const bool is_new = end_output_in(graph, output, types.at(wanted));
    outcome.say(
        fmt::format("the output \"{}\" {} {}", output, is_new ? "is now" : "is already", wanted));
    has_changed = has_changed || is_new;
  }
  if (!unknown.empty())
    outcome.warn(describe_unknown_layers(unknown) +
                 " that gives an output, so none is changed for that name");
  if (outcome.parts.empty()) outcome.warn("it names no output");
  return has_changed;
}

void set_quantization_parameters(const ScriptCommand& command, const Network& network,
                                 QuantizeOptions& options, ScriptOutcome& outcome) {
  const ScriptValue* named = command.find("layers", 0);
  if (named == nullptr)
    throw command.error("it names no layer",
                        "Write it as quantization_param([name, other*], precision_mode=a16_w16).");
  std::vector<std::string> unknown;
  const std::set<int> layers = find_named_layers(network.model, named->words(), unknown);
  if (const std::string mode = command.word("precision_mode"); !mode.empty()) {
    if (!mode.starts_with("a8_w") && !mode.starts_with("a16_w"))
      throw command.error(fmt::format("\"{}\" is no precision mode", mode),
                          "Give a8_w8 or a16_w16.");
    const int bits = mode.find("16") != std::string::npos ? 16 : 8;
    for (const int layer : layers) options.layer_bits[layer] = bits;
    if (!layers.empty())
      outcome.say(fmt::format("{} layer{} {} bits", layers.size(),
                              layers.size() == 1 ? " has" : "s have", bits));
    if (mode.find("w4") != std::string::npos) outcome.warn("there are no 4-bit weights");
  }
  for (const char* key : {"force_range_out", "force_range_in"})
    force_ranges(command, key, network, layers, options, outcome);
  if (!unknown.empty()) {
    constexpr std::array kInstead = {"the layers that need 16 bits are found by measuring",
                                     "all layers have 8 bits", "all layers have 16 bits",
                                     "all runs in float"};
    outcome.warn(fmt::format("{}. Instead, ranges are measured, and {}",
                             describe_unknown_layers(unknown),
                             kInstead[static_cast<int>(options.precision)]));
  }
  mention_unused_keys(command, {"layers", "precision_mode", "force_range_out", "force_range_in"},
                      outcome);
  if (outcome.parts.empty()) outcome.say("it changes nothing");
}

}  // namespace npu
