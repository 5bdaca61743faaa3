#include "compiler/parse/graph_passes.h"

#include <algorithm>
#include <cmath>

#include "runtime/support/error.h"

namespace npu {
namespace {

bool changes_nothing(const Graph& graph, const GraphIndex& links, const Node& node) {
  if (node.is("Identity")) return true;
  if (node.is("Dropout")) {
    const Array* training = node.has_input(2) ? graph.constant(node.inputs[2]) : nullptr;
    const bool gives_mask = node.outputs.size() > 1 && (links.is_output(node.outputs[1]) ||
                                                        !links.consumers(node.outputs[1]).empty());
    return !gives_mask && (!node.has_input(2) || (training != nullptr && training->get(0) == 0));
  }
  return node.is_any({"Cast", "CastLike"}) && graph.type(node.inputs[0]) &&
         graph.type(node.inputs[0]) == graph.type(node.outputs[0]);
}

}  // namespace

void remove_needless_nodes(Graph& graph) {
  const GraphIndex links(graph);
  std::map<std::string, std::string> sources;
  for (Node& node : graph.nodes) {
    for (std::string& input : node.inputs) {
      if (sources.contains(input)) input = sources[input];
    }
    if (!changes_nothing(graph, links, node)) continue;
    sources[node.outputs[0]] = node.inputs[0];
    // The Identity survives pruning where an output or a subgraph reads the value by this name.
    node = {node.name, "Identity", {node.inputs[0]}, {node.outputs[0]}};
  }
  graph.prune();
}

void check_weights(const Graph& graph) {
  // A flipped bit in a float's exponent gives about 1e37.
  constexpr float kAbsurd = 1e15F;
  for (const Node& node : graph.nodes) {
    if (!node.is_any({"Conv", "ConvTranspose", "MatMul", "Gemm"})) continue;
    for (const std::string& input : node.inputs) {
      const Array* weights = graph.constant(input);
      if (weights == nullptr || weights->type != ElementType::kFloat32) continue;
      const std::span<const float> values = weights->as<float>();
      const auto bad =
          std::ranges::find_if(values, [](float x) { return !(std::abs(x) < kAbsurd); });
      if (bad == values.end()) continue;
      throw Error(fmt::format(R"(the weight "{}" of the node "{}" holds the value {})", input,
                              node.name, *bad),
                  "The file is damaged, or training diverged. Copy it again, or export it again.");
    }
  }
}

}  // namespace npu
