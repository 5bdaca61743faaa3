// --start-nodes and --end-nodes.
#include "compiler/parse/graph_passes.h"

#include <algorithm>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// The names that depend on the graph's inputs.
std::set<std::string> find_activations(const Graph& graph) {
  std::set<std::string> found;
  for (const Port& input : graph.inputs) found.insert(input.name);
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.reads(), [&](const auto& name) { return found.contains(name); })) {
      found.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  found.erase("");
  return found;
}

Error unknown_name(const Graph& graph, const std::string& option, const std::string& name) {
  std::vector<std::string> known = names_of(graph.inputs);
  for (const Node& node : graph.nodes) {
    known.push_back(node.name);
    known.insert(known.end(), node.outputs.begin(), node.outputs.end());
  }
  return {fmt::format("{} names \"{}\", but the model has no such node or tensor", option, name),
          fmt::format("The nearest names are: {}", join(nearest(name, known), ", "))};
}

Error not_an_activation(const Graph& graph, const std::string& option, const std::string& name,
                        const std::set<std::string>& activations) {
  const auto first = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return activations.contains(node.outputs[0]); });
  const bool has_start = option == "--start-nodes" && first != graph.nodes.end();
  return {fmt::format("{} names \"{}\", which only handles weights and never sees the input",
                      option, name),
          has_start ? fmt::format("Leave --start-nodes out to compile the whole model. It starts "
                                  "at: --start-nodes {}",
                                  first->name)
                    : fmt::format("Leave {} out to compile the whole model.", option)};
}

/// A name may be both a tensor's and, where nodes are nameless, its node's. The tensor wins.
std::vector<std::string> find_tensors(const Graph& graph, const std::string& option,
                                      const std::vector<std::string>& names,
                                      std::vector<std::string> Node::* side) {
  const std::set<std::string> activations = find_activations(graph);
  const GraphIndex links(graph);
  std::vector<std::string> tensors;
  for (const std::string& name : names) {
    const auto node = std::ranges::find(graph.nodes, name, &Node::name);
    const bool is_tensor = activations.contains(name) || graph.constant(name) != nullptr ||
                           links.producer(name) != nullptr;
    if (!is_tensor && node == graph.nodes.end()) throw unknown_name(graph, option, name);
    std::vector<std::string> named = is_tensor ? std::vector{name} : (*node).*side;
    std::erase_if(named, [&](const std::string& each) { return !activations.contains(each); });
    if (named.empty()) throw not_an_activation(graph, option, name, activations);
    for (const std::string& tensor : named) {
      if (std::ranges::count(tensors, tensor) == 0) tensors.push_back(tensor);
    }
  }
  return tensors;
}

void drop_what_is_cut_off(Graph& graph) {
  graph.prune();
  const GraphIndex links(graph);
  std::erase_if(graph.inputs, [&](const Port& input) {
    return links.consumers(input.name).empty() && !links.is_output(input.name);
  });
}

}  // namespace

void cut_at_ends(Graph& graph, const std::vector<std::string>& names) {
  if (names.empty()) return;
  std::vector<Port> outputs;
  for (const std::string& name : find_tensors(graph, "--end-nodes", names, &Node::outputs)) {
    const auto own = std::ranges::find(graph.outputs, name, &Port::name);
    outputs.push_back(own == graph.outputs.end() ? Port{name} : *own);
  }
  graph.outputs = outputs;
  drop_what_is_cut_off(graph);
}

void cut_at_starts(ImportedModel& model, ParseOptions& options, const Workers& workers) {
  if (options.start_nodes.empty()) return;
  Graph& graph = model.graph;
  const std::vector<std::string> starts =
      find_tensors(graph, "--start-nodes", options.start_nodes, &Node::inputs);
  const std::vector<std::string> old_inputs = names_of(graph.inputs);
  std::vector<Port> sized_by_user;
  std::vector<Port> unsized;
  for (const std::string& name : starts) {
    if (std::ranges::count(old_inputs, name) > 0) continue;
    (names_input(options.input_shapes, name) ? sized_by_user : unsized).push_back({name});
  }
  if (!unsized.empty()) {
    // The part that is cut off gives the shapes at the cut, and any sizes that the rest reads.
    std::vector<std::string> own_shapes;
    std::vector<std::string> other_shapes;
    for (const std::string& shape : options.input_shapes) {
      const auto is_named = [&](const Port& port) { return names_input({shape}, port.name); };
      (std::ranges::any_of(sized_by_user, is_named) ? own_shapes : other_shapes).push_back(shape);
    }
    fix_input_shapes(model, other_shapes, workers.reporter);
    options.input_shapes = own_shapes;
    fold(graph, model.blockers, workers);
  }
  for (Port& port : unsized) {
    if (graph.shape(port.name) == nullptr || graph.constant(port.name) != nullptr) {
      throw Error(
          fmt::format("cannot tell the shape of \"{}\", where the model is to start", port.name),
          fmt::format("Give it, as in --input-shape {}=1,3,480,640", port.name));
    }
    port = {port.name, graph.values[port.name].type, *graph.shape(port.name)};
    for (const std::int64_t size : port.shape) {
      model.declared_sizes[port.name].push_back(std::to_string(size));
    }
  }
  graph.inputs.insert(graph.inputs.begin(), sized_by_user.begin(), sized_by_user.end());
  graph.inputs.insert(graph.inputs.begin(), unsized.begin(), unsized.end());
  drop_what_is_cut_off(graph);
}

}  // namespace npu
