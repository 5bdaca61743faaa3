#include "compiler/parse/proto_passes.h"

namespace npu {
namespace {

constexpr int kHalf = onnx::TensorProto::FLOAT16;
constexpr int kSingle = onnx::TensorProto::FLOAT;

void widen_type(onnx::TypeProto& type) {
  if (type.tensor_type().elem_type() == kHalf) type.mutable_tensor_type()->set_elem_type(kSingle);
  if (type.has_sequence_type()) widen_type(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type()) widen_type(*type.mutable_optional_type()->mutable_elem_type());
}

}  // namespace

void widen_float16(onnx::GraphProto& graph) {
  for_each_tensor(graph, [](onnx::TensorProto& tensor) {
    if (tensor.data_type() != kHalf) return;
    if (const std::optional<Array> array = to_array(tensor)) {
      write_tensor(std::string(tensor.name()), array->converted(ElementType::kFloat32), tensor);
    }
  });
  for_each_graph(graph, [](onnx::GraphProto& each) {
    for (auto* list : {each.mutable_input(), each.mutable_output(), each.mutable_value_info()}) {
      for (onnx::ValueInfoProto& value : *list) {
        if (value.has_type()) widen_type(*value.mutable_type());
      }
    }
    for (onnx::NodeProto& node : *each.mutable_node()) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        const std::string& key = attribute.name();
        const bool names_type = key == "to" || key == "dtype" || key == "output_datatype";
        if (names_type && attribute.i() == kHalf) attribute.set_i(kSingle);
      }
    }
  });
}

}  // namespace npu
