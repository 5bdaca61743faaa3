#include "compiler/graph/export.h"

#include <algorithm>

#include "compiler/graph/proto.h"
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
  std::set<std::string> node_names;
  for (const Node* node : graph.ancestors(ends, starts)) {
    onnx::NodeProto& written = *body.add_node();
    node->write(written);
    for (int i = 2; !node_names.insert(written.name()).second; ++i) {
      written.set_name(fmt::format("{}_{}", node->name, i));
    }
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
