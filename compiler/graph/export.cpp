#include "compiler/graph/export.h"

#include <algorithm>

#include "compiler/graph/expansion.h"
#include "runtime/format/binary.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

constexpr int kIrVersion = 10;

void describe_value(const std::string& name, std::optional<ElementType> type, const Shape* shape,
                    onnx::ValueInfoProto& info) {
  info.set_name(name);
  if (!type) return;
  onnx::TypeProto::Tensor* tensor = info.mutable_type()->mutable_tensor_type();
  tensor->set_elem_type(static_cast<int>(*type));
  if (shape == nullptr) return;
  onnx::TensorShapeProto* sizes = tensor->mutable_shape();
  for (const std::int64_t size : *shape) {
    onnx::TensorShapeProto::Dimension* dimension = sizes->add_dim();
    if (size >= 0) dimension->set_dim_value(size);
  }
}

void describe_value(const Graph& graph, const std::string& name, onnx::ValueInfoProto& info) {
  describe_value(name, graph.type(name), graph.shape(name), info);
}

/// Writes all of the model but its inputs and outputs. Returns the names that its nodes read.
std::set<std::string> write_body(const Graph& graph, const std::vector<std::string>& ends,
                                 const std::set<std::string>& starts, onnx::ModelProto& model) {
  model.set_ir_version(kIrVersion);
  model.set_producer_name("gst-npu");
  model.set_producer_version(version());
  for (const auto& [domain, number] : graph.opsets) {
    onnx::OperatorSetIdProto* opset = model.add_opset_import();
    opset->set_domain(domain);
    opset->set_version(number);
  }
  onnx::GraphProto& body = *model.mutable_graph();
  body.set_name("main");
  std::set<std::string> read(ends.begin(), ends.end());
  for (const Node* node : graph.ancestors(ends, starts)) {
    onnx::NodeProto& written = *body.add_node();
    node->write(written);
    // A node that is needed for one output may have another that comes from outside.
    for (std::string& output : *written.mutable_output()) {
      if (starts.contains(output) || graph.constant(output) != nullptr) output += "/unused";
    }
    for (const std::string& name : node->reads()) read.insert(name);
  }
  for (const std::string& name : read) {
    if (const Array* array = graph.constant(name))
      write_tensor(name, *array, *body.add_initializer());
  }
  return read;
}

bool may_divide_integers_by_zero(const Graph& graph, const Node& node) {
  if (!node.is_any({"Div", "Mod"}) || !node.has_input(1)) return false;
  const std::optional<ElementType> type = graph.type(node.inputs[1]);
  const Array* divisors = graph.constant(node.inputs[1]);
  return type && (traits(*type).kind == 'i' || traits(*type).kind == 'u') &&
         (divisors == nullptr || std::ranges::count(to_integers(*divisors), 0) > 0);
}

/// ONNX Runtime lets an integer division by zero kill the process. Each such divisor is therefore
/// multiplied by a 1 that is looked up in a list of one, at an index that a zero puts out of range.
void guard_divisions(const Graph& graph, onnx::GraphProto& body) {
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  nodes.Swap(body.mutable_node());
  for (onnx::NodeProto& proto : nodes) {
    Node node(proto);
    if (!may_divide_integers_by_zero(graph, node)) {
      body.add_node()->Swap(&proto);
      continue;
    }
    const std::string divisor = node.inputs[1];
    const std::string one = node.outputs[0] + "/one";
    write_tensor(one, integer_array({1}), *body.add_initializer());
    Expansion steps(node, body);
    const auto cast = [&](const std::string& value, ElementType type) {
      return steps.add("Cast", {value}).set_integer("to", static_cast<int>(type)).outputs[0];
    };
    const std::string is_zero = steps.call("Not", {cast(divisor, ElementType::kBool)});
    Node& lookup = steps.add("Gather", {one, cast(is_zero, ElementType::kInt64)});
    lookup.name = "division by zero in " + node.name;
    node.inputs[1] =
        cast(steps.call("Mul", {cast(divisor, ElementType::kInt64), lookup.outputs[0]}),
             graph.type(divisor).value_or(ElementType::kInt64));
    steps.add(node);
    steps.finish();
  }
}

/// ONNX Runtime refuses two nodes of one name.
void number_repeated_names(onnx::GraphProto& body) {
  std::set<std::string> names;
  for (onnx::NodeProto& node : *body.mutable_node()) {
    const std::string stem = node.name();
    for (int i = 2; !names.insert(node.name()).second; ++i)
      node.set_name(fmt::format("{}_{}", stem, i));
  }
}

std::string serialize(const onnx::ModelProto& model) {
  if (model.ByteSizeLong() > kMaxFileBytes) {
    throw Error("the model's weights are larger than 2 GiB as float32",
                "Compile a smaller model, or a part of this one with --end-nodes.");
  }
  return model.SerializeAsString();
}

}  // namespace

std::string extract_onnx(const Graph& graph, const std::vector<std::string>& ends,
                         const std::set<std::string>& starts) {
  std::set<std::string> given = starts;
  for (const Port& input : graph.inputs) given.insert(input.name);
  onnx::ModelProto model;
  const std::set<std::string> read = write_body(graph, ends, given, model);
  guard_divisions(graph, *model.mutable_graph());
  number_repeated_names(*model.mutable_graph());
  for (const std::string& name : given) {
    if (read.contains(name)) describe_value(graph, name, *model.mutable_graph()->add_input());
  }
  // ONNX Runtime works out the type of an output that a node gives.
  for (const std::string& name : std::set(ends.begin(), ends.end())) {
    const bool is_computed = !given.contains(name) && graph.constant(name) == nullptr;
    describe_value(name, is_computed ? std::nullopt : graph.type(name), nullptr,
                   *model.mutable_graph()->add_output());
  }
  return serialize(model);
}

std::string export_onnx(const Graph& graph, int least_opset) {
  const std::vector<std::string> starts = names_of(graph.inputs);
  std::vector<std::string> ends = names_of(graph.outputs);
  onnx::ModelProto model;
  write_body(graph, ends, {starts.begin(), starts.end()}, model);
  onnx::GraphProto& body = *model.mutable_graph();
  number_repeated_names(body);
  for (const std::string& name : starts) describe_value(graph, name, *body.add_input());
  for (const Port& port : graph.outputs) {
    describe_value(port.name, working_type(port.type), &port.shape, *body.add_output());
  }
  for (const onnx::NodeProto& node : body.node()) {
    for (const std::string& name : node.output()) {
      if (graph.shape(name) == nullptr || std::ranges::count(ends, name) > 0) continue;
      describe_value(graph, name, *body.add_value_info());
    }
  }
  if (graph.opset() < least_opset) {
    raise_opset(graph, least_opset, body);
    for (onnx::OperatorSetIdProto& opset : *model.mutable_opset_import()) {
      if (opset.domain().empty()) opset.set_version(least_opset);
    }
  }
  for (const auto& [key, value] : graph.metadata) {
    onnx::StringStringEntryProto* entry = model.add_metadata_props();
    entry->set_key(key);
    entry->set_value(value);
  }
  return serialize(model);
}

}  // namespace npu
