#include <algorithm>

#include "compiler/graph/export.h"
#include "compiler/parse/graph_passes.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

std::vector<std::string> given_outputs(const Node& node) {
  std::vector<std::string> names = node.outputs;
  std::erase(names, "");
  return names;
}

std::map<std::string, Port> describe_outputs(const std::string& onnx) {
  const OnnxSession session(onnx, 1, false);
  std::map<std::string, Port> ports;
  for (std::size_t i = 0; i < session.output_names().size(); ++i) {
    if (const std::optional<Port> port = session.describe_output(i)) ports[port->name] = *port;
  }
  return ports;
}

std::string explain_refusal(const Node& node, int opset, const std::string& message) {
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  if (says("is not a registered function/op") || says("No Op registered") ||
      says("No opset import")) {
    return node.domain.empty()
               ? fmt::format("opset {} has no such operator", opset)
               : fmt::format("it is a custom operator of the domain \"{}\"", node.domain);
  }
  if (says("Could not find an implementation")) return "ONNX Runtime has no kernel for its types";
  return message;
}

/// Tries each node alone, with the types that the ones before it gave.
std::vector<std::string> find_refused_nodes(Graph graph, const Blockers& known) {
  std::vector<std::string> lines;
  std::set<std::string> arrays;
  for (const Node& node : graph.nodes) {
    const std::vector<std::string> outputs = given_outputs(node);
    std::string reason = known.contains(node.name) ? known.at(node.name) : "";
    try {
      if (reason.empty()) {
        for (const auto& [name, port] : describe_outputs(extract_onnx(graph, outputs, arrays))) {
          graph.values[name] = {port.type, std::nullopt};
          arrays.insert(name);
        }
        continue;
      }
    } catch (const OnnxRuntimeError& error) {
      reason = explain_refusal(node, graph.opset(), error.what());
    }
    lines.push_back(fmt::format("node \"{}\" ({}): {}", node.name, node.type, reason));
    for (const std::string& name : outputs) {
      const std::string& like = node.inputs.empty() ? name : node.inputs[0];
      graph.values[name] = {graph.type(like).value_or(ElementType::kFloat32), std::nullopt};
      arrays.insert(name);
    }
  }
  return lines;
}

}  // namespace

std::map<std::string, Port> infer_types(const Graph& graph, const Blockers& known) {
  std::vector<std::string> lines;
  for (const auto& [role, ports] :
       {std::pair{"input", &graph.inputs}, {"output", &graph.outputs}}) {
    for (const Port& port : *ports) {
      const auto found = known.find(port.name);
      if (found == known.end() || std::ranges::count(graph.nodes, port.name, &Node::name) > 0)
        continue;
      lines.push_back(fmt::format("{} \"{}\": {}", role, port.name, found->second));
    }
  }
  std::vector<std::string> names = names_of(graph.outputs);
  bool is_blocked = !lines.empty();
  for (const Node& node : graph.nodes) {
    std::ranges::copy(given_outputs(node), std::back_inserter(names));
    is_blocked = is_blocked || known.contains(node.name);
  }
  std::string refusal;
  try {
    if (!is_blocked) return describe_outputs(extract_onnx(graph, names));
  } catch (const OnnxRuntimeError& error) {
    refusal = error.what();
  }
  if (lines.empty()) lines = find_refused_nodes(graph, known);
  if (lines.empty()) {
    throw Error("the model's shapes do not fit together: " + refusal, kInputShapeAdvice);
  }
  throw Error(fmt::format("the model cannot be compiled, because of:\n  {}", join(lines, "\n  ")),
              "Export it with standard operators and tensors, or leave these out with "
              "--start-nodes and --end-nodes.");
}

}  // namespace npu
