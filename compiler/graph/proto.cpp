#include "compiler/graph/proto.h"

#include <algorithm>

#include "runtime/support/error.h"

namespace npu {
namespace {

/// ONNX keeps narrow elements in wider fields, of which the low bytes count.
template <typename Field>
std::string pack_field(const Field& field, std::size_t size) {
  std::string bytes;
  for (const auto& value : field) bytes.append(reinterpret_cast<const char*>(&value), size);
  return bytes;
}

std::string pack_typed_data(const onnx::TensorProto& tensor, ElementType type) {
  const std::size_t size = traits(type).size;
  switch (type) {
    case ElementType::kFloat32:
      return pack_field(tensor.float_data(), size);
    case ElementType::kFloat64:
      return pack_field(tensor.double_data(), size);
    case ElementType::kInt64:
      return pack_field(tensor.int64_data(), size);
    case ElementType::kUint32:
    case ElementType::kUint64:
      return pack_field(tensor.uint64_data(), size);
    default:
      return pack_field(tensor.int32_data(), size);
  }
}

}  // namespace

std::optional<Array> to_array(const onnx::TensorProto& tensor) {
  if (!is_element_type(tensor.data_type())) return std::nullopt;
  Array array;
  array.type = static_cast<ElementType>(tensor.data_type());
  array.shape.assign(tensor.dims().begin(), tensor.dims().end());
  const std::string typed = pack_typed_data(tensor, array.type);
  const std::string& bytes = tensor.has_raw_data() ? tensor.raw_data() : typed;
  const int size = traits(array.type).size;
  const std::int64_t count = size == 0 ? tensor.string_data_size() : std::ssize(bytes) / size;
  if (std::ranges::any_of(array.shape, [](std::int64_t side) { return side < 0; }) ||
      count != array.size() || count * size != std::ssize(bytes)) {
    throw Error(fmt::format("the weight \"{}\" has the shape {}, but {} values", tensor.name(),
                            to_string(array.shape), count),
                "The model is damaged. Copy it again, or export it again.");
  }
  array.bytes.assign(bytes.begin(), bytes.end());
  if (size == 0) array.strings.assign(tensor.string_data().begin(), tensor.string_data().end());
  return array;
}

void write_tensor(const std::string& name, const Array& array, onnx::TensorProto& tensor) {
  tensor.Clear();
  tensor.set_name(name);
  tensor.set_data_type(static_cast<int>(array.type));
  tensor.mutable_dims()->Add(array.shape.begin(), array.shape.end());
  for (const std::string& text : array.strings) tensor.add_string_data(text);
  if (array.type != ElementType::kString) {
    tensor.mutable_raw_data()->assign(array.bytes.begin(), array.bytes.end());
  }
}

std::vector<std::string> defined_names(const onnx::GraphProto& graph) {
  std::vector<std::string> names;
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) names.push_back(tensor.values().name());
  for (const auto& node : graph.node()) {
    names.insert(names.end(), node.output().begin(), node.output().end());
  }
  std::erase(names, "");
  return names;
}

void for_each_graph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
  visit(graph);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) for_each_graph(*attribute.mutable_g(), visit);
    }
  }
}

void rewrite_nodes(onnx::GraphProto& graph,
                   const std::function<void(onnx::NodeProto&, onnx::GraphProto&)>& rewrite) {
  for_each_graph(graph, [&](onnx::GraphProto& each) {
    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(each.mutable_node());
    for (onnx::NodeProto& node : nodes) rewrite(node, each);
  });
}

void for_each_tensor(onnx::GraphProto& graph,
                     const std::function<void(onnx::TensorProto&)>& visit) {
  const auto visit_sparse = [&](onnx::SparseTensorProto& sparse) {
    visit(*sparse.mutable_values());
    visit(*sparse.mutable_indices());
  };
  for_each_graph(graph, [&](onnx::GraphProto& each) {
    std::ranges::for_each(*each.mutable_initializer(), visit);
    std::ranges::for_each(*each.mutable_sparse_initializer(), visit_sparse);
    for (onnx::NodeProto& node : *each.mutable_node()) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) visit(*attribute.mutable_t());
        if (attribute.has_sparse_tensor()) visit_sparse(*attribute.mutable_sparse_tensor());
      }
    }
  });
}

void rename_values(onnx::GraphProto& graph,
                   const std::function<std::string(const std::string&)>& rename) {
  const auto change = [&](std::string& name) {
    if (!name.empty()) name = rename(name);
  };
  for_each_graph(graph, [&](onnx::GraphProto& each) {
    for (auto* list : {each.mutable_input(), each.mutable_output(), each.mutable_value_info()}) {
      for (onnx::ValueInfoProto& value : *list) change(*value.mutable_name());
    }
    for (onnx::TensorProto& tensor : *each.mutable_initializer()) change(*tensor.mutable_name());
    for (onnx::NodeProto& node : *each.mutable_node()) {
      std::ranges::for_each(*node.mutable_input(), change);
      std::ranges::for_each(*node.mutable_output(), change);
    }
  });
}

}  // namespace npu
