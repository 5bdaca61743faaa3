#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/parse/proto_passes.h"
#include "runtime/format/limits.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// What inlining may add to the bytes of the functions themselves.
constexpr std::int64_t kMaxGrowth = std::int64_t{128} << 20;
/// A node's name holds that of each call that led to it, so a longer one means recursion.
constexpr std::size_t kLongestName = 4096;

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

class Inliner {
 public:
  explicit Inliner(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[{function.domain(), function.name()}] = &function;
      bytes_left_ += static_cast<std::int64_t>(function.ByteSizeLong());
    }
  }

  void inline_into(onnx::GraphProto& graph, int nesting) {
    if (nesting > kMaxNesting) refuse("subgraphs more than 16 deep");
    std::vector<onnx::NodeProto> stack(std::make_move_iterator(graph.mutable_node()->rbegin()),
                                       std::make_move_iterator(graph.mutable_node()->rend()));
    graph.clear_node();
    while (!stack.empty()) {
      onnx::NodeProto node = std::move(stack.back());
      stack.pop_back();
      if (++nodes_ > kMaxNodes) refuse("more than 100,000 nodes and calls");
      if (const auto called = functions_.find({node.domain(), node.op_type()});
          called != functions_.end()) {
        onnx::GraphProto body = expand(node, *called->second);
        std::move(body.mutable_node()->rbegin(), body.mutable_node()->rend(),
                  std::back_inserter(stack));
        continue;
      }
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) inline_into(*attribute.mutable_g(), nesting + 1);
      }
      *graph.add_node() = std::move(node);
    }
  }

 private:
  [[noreturn]] static void refuse(std::string_view excess) {
    throw Error(
        fmt::format("with its functions written out, the model has {}", excess),
        "That is past the limit. Check that no function calls itself, and export it again.");
  }

  onnx::GraphProto expand(const onnx::NodeProto& call, const onnx::FunctionProto& function) {
    if (call.name().size() > kLongestName) {
      throw Error(fmt::format("the model's function \"{}\" calls itself", call.op_type()),
                  "ONNX allows no recursion. Export the model again.");
    }
    onnx::GraphProto body = instantiate(call, function, ++calls_);
    bytes_left_ -=
        static_cast<std::int64_t>(std::max(body.ByteSizeLong(), function.ByteSizeLong()));
    if (bytes_left_ < 0) refuse("grown by more than 128 MiB");
    return body;
  }

  std::map<std::pair<std::string, std::string>, const onnx::FunctionProto*> functions_;
  std::int64_t bytes_left_ = kMaxGrowth;
  int nodes_ = 0;
  int calls_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  if (model.functions().empty()) return;
  std::set<std::string> domains;
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) domains.insert(opset.domain());
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const onnx::OperatorSetIdProto& opset : function.opset_import()) {
      if (domains.insert(opset.domain()).second) *model.add_opset_import() = opset;
    }
  }
  Inliner(model).inline_into(*model.mutable_graph(), 0);
  model.clear_functions();
}

}  // namespace npu
