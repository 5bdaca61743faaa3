#include "compiler/parse/graph_passes.h"

#include <utility>

namespace npu {

void widen_small_integers(Graph& graph) {
  std::map<std::string, ElementType> made;
  const auto cast = [&](const Node& node, const std::string& from, const std::string& to,
                        ElementType type) {
    graph.nodes.push_back(
        Node(node.name, "Cast", {from}, {to}).set_integer("to", static_cast<int>(type)));
  };
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto target = static_cast<int>(node.integer("to", 0));
    if (node.is("Cast") && is_element_type(target))
      made[node.outputs[0]] = static_cast<ElementType>(target);
    std::optional<ElementType> type;
    for (const std::string& input : node.inputs) {
      if (!type) type = made.contains(input) ? made[input] : graph.type(input);
    }
    const bool is_small =
        type && traits(*type).size <= 2 && (traits(*type).kind == 'i' || traits(*type).kind == 'u');
    if (!is_small || !node.is_any({"Add", "Sub", "Mul", "Div", "Max", "Min", "BitShift"})) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const std::string output = std::exchange(node.outputs[0], node.outputs[0] + "/wide");
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const std::string wide = output + "/input" + std::to_string(i);
      cast(node, std::exchange(node.inputs[i], wide), wide,
           node.is("BitShift") ? ElementType::kUint32 : ElementType::kInt32);
    }
    graph.nodes.push_back(node);
    cast(node, node.outputs[0], output, *type);
    made[output] = *type;
  }
}

}  // namespace npu
