
#include <algorithm>

#include "compiler/graph/export.h"
#include "compiler/graph/proto.h"
#include "compiler/parse/graph_passes.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

using Inferred = std::map<std::string, Port>;

/// Any values will do, since the shapes that are sought do not depend on them.
NamedArrays make_dummy_inputs(const Graph& graph) {
  NamedArrays arrays;
  for (const Port& input : graph.inputs) {
    Array& array = arrays[input.name] = Array(working_type(input.type), input.shape);
    if (traits(input.type).kind != 'f') continue;
    for (std::int64_t i = 0, count = array.size(); i < count; ++i) array.set(i, 0.5);
  }
  return arrays;
}

/// The values to fold: constant results that are outputs, or that a node which stays reads.
std::vector<std::string> find_last_constants(const Graph& graph, const Inferred& inferred,
                                             const Dependence& dependence) {
  const auto is_foldable = [&](const std::string& name) {
    return name.empty() || (dependence.constant.contains(name) && inferred.contains(name));
  };
  std::vector<std::string> names = names_of(graph.outputs);
  for (const Node& node : graph.nodes) {
    if (std::ranges::all_of(node.outputs, is_foldable)) continue;
    std::ranges::copy(node.reads(), std::back_inserter(names));
  }
  std::erase_if(names, [&](const std::string& name) {
    return !is_foldable(name) || graph.constant(name) != nullptr;
  });
  return names;
}

/// One run of all that has a fixed shape gives the constants and the shapes.
void run_fixed_part(Graph& graph, const Inferred& inferred, const Dependence& dependence,
                    const Workers& workers) {
  const std::vector<std::string> constants = find_last_constants(graph, inferred, dependence);
  std::vector<std::string> wanted = constants;
  Graph probe = graph;
  std::map<std::string, std::string> shape_names;
  for (const auto& [name, port] : inferred) {
    if (dependence.constant.contains(name) || dependence.dynamic.contains(name)) continue;
    const std::string& shape_name = shape_names[name] = name + "/gst-npu/shape";
    probe.nodes.push_back({shape_name, "Shape", {name}, {shape_name}});
    wanted.push_back(shape_name);
  }
  NamedArrays results;
  if (!wanted.empty()) {
    const std::string onnx = extract_onnx(probe, wanted);
    workers.reporter.check_cancelled();
    const OnnxSession session(onnx, workers.jobs, false);
    results = session.run(make_dummy_inputs(graph), workers.reporter.cancellation.get_token());
  }
  for (const auto& [name, port] : inferred) {
    if (dependence.constant.contains(name)) continue;
    Value& value = graph.values[name] = {port.type, std::nullopt};
    if (!shape_names.contains(name)) continue;
    value.shape = to_integers(results[shape_names[name]]);
    check_tensor_size(name, *value.shape);
  }
  for (const std::string& name : std::set(constants.begin(), constants.end())) {
    graph.constants[name] = std::make_shared<const Array>(std::move(results[name]));
    graph.values.erase(name);
  }
}

void find_constants_and_shapes(Graph& graph, const Inferred& inferred, const Workers& workers) {
  std::set<std::string> untried;
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      run_fixed_part(graph, inferred, trace_dependence(graph, inferred, untried), workers);
      return;
    } catch (const OnnxRuntimeError& error) {
      // A size that nodes compute is first seen when its memory is allocated.
      if (std::string_view(error.what()).find("Failed to allocate") != std::string_view::npos) {
        throw Error(fmt::format("a tensor of the model does not fit the memory: {}", error.what()),
                    "The limit is 2^28 elements. Compile the model for a smaller input.");
      }
      // Some operators refuse zeros as indices or strings. They then stay on the host.
      for (const Port& input : graph.inputs) {
        if (traits(input.type).kind != 'f') untried.insert(input.name);
      }
      if (!is_last_try && !untried.empty()) continue;
      throw Error(fmt::format("the model does not run at this input size: {}", error.what()),
                  kInputShapeAdvice);
    }
  }
}

bool inline_decided_branches(Graph& graph) {
  bool changed = false;
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Array* condition =
        graph.nodes[i].is("If") ? graph.constant(graph.nodes[i].inputs[0]) : nullptr;
    if (condition == nullptr || condition->size() != 1) continue;
    const Node node = graph.nodes[i];
    onnx::GraphProto branch =
        node.attribute(condition->get(0) != 0 ? "then_branch" : "else_branch")->g();
    const std::vector<std::string> own = defined_names(branch);
    rename_values(branch, [&, inner = std::set(own.begin(), own.end())](const std::string& name) {
      return inner.contains(name) ? node.outputs[0] + "/" + name : name;
    });
    for (int output = 0; output < branch.output_size(); ++output) {
      Node(node.name, "Identity", {branch.output(output).name()}, {node.outputs[output]})
          .write(*branch.add_node());
    }
    graph.nodes.erase(graph.nodes.begin() + static_cast<std::ptrdiff_t>(i));
    import_body(branch, graph, i);
    changed = true;
  }
  return changed;
}

void describe_output(const Graph& graph, const Inferred& inferred, Port& output) {
  const std::optional<ElementType> type = graph.type(output.name);
  if (!type) {
    throw Error(
        fmt::format("the output \"{}\" is no tensor that a NumPy file can hold", output.name),
        "End the model before it, with --end-nodes.");
  }
  if (working_type(output.type) != *type) output.type = *type;
  if (const Shape* shape = graph.shape(output.name)) {
    output.shape = *shape;
  } else if (output.shape.empty() && inferred.contains(output.name)) {
    output.shape = inferred.at(output.name).shape;
  }
}

}  // namespace

void fold(Graph& graph, const Blockers& blockers, const Workers& workers) {
  Inferred inferred;
  do {
    graph.prune();
    workers.reporter.check_cancelled();
    inferred = infer_types(graph, blockers);
    workers.reporter.check_cancelled();
    for (const Port& input : graph.inputs) inferred.erase(input.name);
    for (const auto& [name, port] : inferred) check_tensor_size(name, port.shape);
    find_constants_and_shapes(graph, inferred, workers);
    graph.prune();
  } while (inline_decided_branches(graph));
  for (Port& output : graph.outputs) describe_output(graph, inferred, output);
}

}  // namespace npu
