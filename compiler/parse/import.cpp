#include "compiler/parse/import.h"

#include <algorithm>
#include <set>

#include "compiler/parse/proto_passes.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

Error malformed(const std::string& cause) {
  return {"the model is not valid ONNX: " + cause,
          "If it was copied or downloaded, fetch it again; otherwise export it again."};
}

/// An initializer that an Array cannot hold stays with ONNX Runtime, as a node.
template <typename Fill>
Node constant_node(const std::string& name, const Fill& fill) {
  onnx::NodeProto node;
  node.set_name(name);
  node.set_op_type("Constant");
  node.add_output(name);
  fill(*node.add_attribute());
  return Node(node);
}

/// Refuses attributes of 0 or less, since ONNX Runtime divides by some before it checks them.
void check_sizes(const Node& node) {
  for (const char* key :
       {"strides", "dilations", "kernel_shape", "group", "blocksize", "num_outputs"}) {
    const onnx::AttributeProto* attribute = node.domain.empty() ? node.attribute(key) : nullptr;
    if (attribute == nullptr) continue;
    const bool is_list = attribute->type() == onnx::AttributeProto::INTS;
    if (std::ranges::min(is_list ? node.integers(key, {1}) : Shape{attribute->i()}) > 0) continue;
    throw malformed(fmt::format("the node \"{}\" has {} of 0 or less", node.name, key));
  }
}

/// Sorts the nodes topologically. ONNX asks for that order, but ONNX Runtime takes any.
void sort_nodes(Graph& graph) {
  std::set<std::string> ready;
  const auto define = [&](const std::string& name) {
    if (name.empty()) return;
    if (valid_utf8(name) != name || name.find('\0') != std::string::npos) {
      throw malformed(fmt::format("the name \"{}\" is not text", valid_utf8(name).c_str()));
    }
    if (!ready.insert(name).second) throw malformed(fmt::format("\"{}\" is written twice", name));
  };
  for (const auto& [name, array] : graph.constants) define(name);
  for (const Port& input : graph.inputs) define(input.name);
  const auto find_missing = [&](const std::vector<std::string>& names) {
    const auto found =
        std::ranges::find_if(names, [&](auto& name) { return !ready.contains(name); });
    return found == names.end() ? std::nullopt : std::optional(*found);
  };

  std::vector<Node> waiting = std::exchange(graph.nodes, {});
  while (!waiting.empty()) {
    std::vector<Node> later;
    for (Node& node : waiting) {
      const bool can_run = !find_missing(node.reads());
      if (can_run) std::ranges::for_each(node.outputs, define);
      (can_run ? graph.nodes : later).push_back(std::move(node));
    }
    if (later.size() == waiting.size()) {
      throw malformed(fmt::format(R"(the node "{}" reads "{}", which nothing gives before it)",
                                  later[0].name, find_missing(later[0].reads()).value_or("")));
    }
    waiting = std::move(later);
  }
  if (const auto missing = find_missing(names_of(graph.outputs))) {
    throw malformed(fmt::format("nothing gives its output \"{}\"", *missing));
  }
}

Port import_port(const onnx::ValueInfoProto& info, ImportedModel& model) {
  Port port{info.name(), ElementType::kFloat32, {}};
  const onnx::TypeProto::Tensor& tensor = info.type().tensor_type();
  if (is_element_type(tensor.elem_type())) {
    port.type = static_cast<ElementType>(tensor.elem_type());
  } else if (info.type().value_case() != onnx::TypeProto::VALUE_NOT_SET) {
    model.blockers[port.name] = info.type().has_tensor_type()
                                    ? fmt::format(
                                          "its elements are of ONNX type {}, which NumPy "
                                          "files cannot hold",
                                          tensor.elem_type())
                                    : "it is a sequence, a map or an optional, and not a tensor";
  }
  std::vector<std::string> sizes;
  for (const onnx::TensorShapeProto::Dimension& size : tensor.shape().dim()) {
    const bool is_fixed = size.has_dim_value() && size.dim_value() >= 0;
    port.shape.push_back(is_fixed ? size.dim_value() : -1);
    sizes.push_back(is_fixed                   ? std::to_string(size.dim_value())
                    : size.dim_param().empty() ? "?"
                                               : size.dim_param());
  }
  if (tensor.has_shape()) model.declared_sizes[port.name] = sizes;
  return port;
}

}  // namespace

void import_body(const onnx::GraphProto& body, Graph& graph, std::size_t position) {
  std::vector<Node> nodes;
  const auto add_array = [&](const std::string& name, const onnx::TensorProto& tensor) {
    std::optional<Array> array = to_array(tensor);
    if (array) graph.constants[name] = std::make_shared<const Array>(std::move(*array));
    return array.has_value();
  };
  for (const onnx::TensorProto& tensor : body.initializer()) {
    if (add_array(tensor.name(), tensor)) continue;
    nodes.push_back(constant_node(tensor.name(), [&](onnx::AttributeProto& value) {
      value.set_name("value");
      value.set_type(onnx::AttributeProto::TENSOR);
      *value.mutable_t() = tensor;
    }));
  }
  for (const onnx::SparseTensorProto& tensor : body.sparse_initializer()) {
    nodes.push_back(constant_node(tensor.values().name(), [&](onnx::AttributeProto& value) {
      value.set_name("sparse_value");
      value.set_type(onnx::AttributeProto::SPARSE_TENSOR);
      *value.mutable_sparse_tensor() = tensor;
    }));
  }
  for (const onnx::NodeProto& proto : body.node()) {
    if (proto.output().empty()) throw malformed(fmt::format("\"{}\" has no output", proto.name()));
    if (proto.op_type() == "Constant" && proto.attribute_size() == 1 &&
        proto.attribute(0).has_t() && add_array(proto.output(0), proto.attribute(0).t())) {
      continue;
    }
    Node& node = nodes.emplace_back(proto);
    if (node.name.empty()) node.name = node.outputs[0];
    check_sizes(node);
  }
  // ONNX Runtime spreads a sparse tensor out as soon as it loads one.
  for (const Node& node : nodes) {
    if (const onnx::AttributeProto* sparse = node.attribute("sparse_value")) {
      const auto& sizes = sparse->sparse_tensor().dims();
      check_tensor_size(node.outputs[0], {sizes.begin(), sizes.end()});
    }
  }
  graph.nodes.insert(graph.nodes.begin() + static_cast<std::ptrdiff_t>(position), nodes.begin(),
                     nodes.end());
}

ImportedModel import_onnx(const std::filesystem::path& path, const std::string* content,
                          bool has_folder) {
  onnx::ModelProto proto = load_onnx(path, content);
  inline_functions(proto);
  read_external_data(*proto.mutable_graph(), has_folder ? path : "");
  ImportedModel model;
  Graph& graph = model.graph;
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    graph.opsets[is_standard_domain(opset.domain()) ? "" : opset.domain()] =
        static_cast<int>(opset.version());
  }
  graph.opsets.try_emplace("", kOpset);
  for (const auto& entry : proto.metadata_props()) graph.metadata[entry.key()] = entry.value();

  onnx::GraphProto& body = *proto.mutable_graph();
  std::set<std::string> initialized;
  for (const onnx::TensorProto& tensor : body.initializer()) initialized.insert(tensor.name());
  for (const onnx::ValueInfoProto& input : body.input()) {
    // Old exporters list every weight as an input too.
    if (!initialized.contains(input.name())) graph.inputs.push_back(import_port(input, model));
  }
  for (const onnx::ValueInfoProto& output : body.output()) {
    graph.outputs.push_back(import_port(output, model));
  }
  widen_float16(body);
  drop_empty_pooling_windows(body, graph.opsets.at(""));
  adapt_newer_opsets(body, graph.opsets, model.blockers);
  import_body(body, graph, 0);
  sort_nodes(graph);
  return model;
}

}  // namespace npu
