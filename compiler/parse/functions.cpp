#include "compiler/parse/functions.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/support/error.h"

namespace npu {
namespace {

constexpr int kMaxCalls = 100000;

/// The call's attributes, and the function's defaults for the rest.
std::map<std::string, onnx::AttributeProto> bind_attributes(const onnx::NodeProto& call,
                                                            const onnx::FunctionProto& function) {
  // Older headers lack the field of the defaults, so it is read by its number.
  constexpr int kDefaultsField = 11;
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(function.SerializeAsString());
  std::map<std::string, onnx::AttributeProto> bound;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    onnx::AttributeProto fallback;
    if (field.number() == kDefaultsField &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED &&
        fallback.ParseFromString(std::string(field.length_delimited()))) {
      bound[fallback.name()] = fallback;
    }
  }
  for (const onnx::AttributeProto& attribute : call.attribute())
    bound[attribute.name()] = attribute;
  return bound;
}

void resolve_references(onnx::NodeProto& node,
                        const std::map<std::string, onnx::AttributeProto>& bound) {
  for (int i = node.attribute_size(); i-- > 0;) {
    onnx::AttributeProto& attribute = *node.mutable_attribute(i);
    if (!attribute.has_ref_attr_name()) continue;
    const auto found = bound.find(attribute.ref_attr_name());
    if (found == bound.end()) {
      node.mutable_attribute()->DeleteSubrange(i, 1);
      continue;
    }
    const std::string key = attribute.name();
    attribute = found->second;
    attribute.set_name(key);
  }
}

onnx::GraphProto instantiate(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                             int number) {
  std::map<std::string, std::string> arguments;
  for (int i = 0; i < function.input_size(); ++i) {
    arguments[function.input(i)] = i < call.input_size() ? call.input(i) : "";
  }
  for (int i = 0; i < std::min(function.output_size(), call.output_size()); ++i) {
    if (!call.output(i).empty()) arguments[function.output(i)] = call.output(i);
  }
  const std::string caller = call.name().empty() ? call.op_type() : call.name();
  onnx::GraphProto body;
  *body.mutable_node() = function.node();
  rename_values(body, [&](const std::string& name) {
    const auto found = arguments.find(name);
    return found != arguments.end() ? found->second : fmt::format("{}_{}/{}", caller, number, name);
  });
  const auto bound = bind_attributes(call, function);
  for_each_graph(body, [&](onnx::GraphProto& graph) {
    for (onnx::NodeProto& node : *graph.mutable_node()) resolve_references(node, bound);
  });
  for (onnx::NodeProto& node : *body.mutable_node()) {
    node.set_name(caller + "/" + (node.name().empty() ? node.op_type() : node.name()));
  }
  return body;
}

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  std::map<std::pair<std::string, std::string>, const onnx::FunctionProto*> functions;
  for (const onnx::FunctionProto& function : model.functions()) {
    functions[{function.domain(), function.name()}] = &function;
    for (const onnx::OperatorSetIdProto& opset : function.opset_import()) {
      const auto is_same = [&](const auto& other) { return other.domain() == opset.domain(); };
      if (std::ranges::none_of(model.opset_import(), is_same)) *model.add_opset_import() = opset;
    }
  }
  if (functions.empty()) return;
  int calls = 0;
  for_each_graph(*model.mutable_graph(), [&](onnx::GraphProto& graph) {
    std::vector<onnx::NodeProto> stack(graph.node().rbegin(), graph.node().rend());
    graph.clear_node();
    while (!stack.empty()) {
      onnx::NodeProto node = std::move(stack.back());
      stack.pop_back();
      const auto called = functions.find({node.domain(), node.op_type()});
      if (called == functions.end()) {
        *graph.add_node() = std::move(node);
        continue;
      }
      if (++calls > kMaxCalls || node.name().size() > 4096) {
        throw Error(fmt::format("the model's function \"{}\" calls itself", node.op_type()),
                    "ONNX allows no recursion. Export the model again.");
      }
      const onnx::GraphProto body = instantiate(node, *called->second, calls);
      stack.insert(stack.end(), body.node().rbegin(), body.node().rend());
    }
  });
  model.clear_functions();
}

}  // namespace npu
