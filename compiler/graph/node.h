#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/array.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class NodeProto;
}  // namespace onnx

namespace npu {

/// An ONNX node. Copies are cheap, since they share their attributes.
class Node {
 public:
  Node(std::string node_name, std::string node_type, std::vector<std::string> input_names,
       std::vector<std::string> output_names);
  explicit Node(const onnx::NodeProto& proto);
  void write(onnx::NodeProto& proto) const;

  /// Whether the node is this operator of the standard domain.
  [[nodiscard]] bool is(std::string_view operator_type) const {
    return domain.empty() && type == operator_type;
  }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> types) const;
  /// Whether the node, or a node of one of its subgraphs, is this operator.
  [[nodiscard]] bool contains(std::string_view operator_type) const;
  [[nodiscard]] bool has_input(std::size_t index) const {
    return index < inputs.size() && !inputs[index].empty();
  }
  /// The node's inputs, and the values that its subgraphs capture from the graph around them.
  [[nodiscard]] std::vector<std::string> reads() const;

  [[nodiscard]] const onnx::AttributeProto* attribute(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t fallback) const;
  [[nodiscard]] float real(std::string_view key, float fallback) const;
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback) const;
  [[nodiscard]] Shape integers(std::string_view key, const Shape& fallback = {}) const;
  [[nodiscard]] std::vector<float> reals(std::string_view key) const;

  Node& set_integer(const std::string& key, std::int64_t value);
  Node& set_real(const std::string& key, float value);
  Node& set_text(const std::string& key, const std::string& value);
  Node& set_integers(const std::string& key, const Shape& values);
  Node& set_reals(const std::string& key, const std::vector<float>& values);
  void remove_attribute(std::string_view key);

  /// The nodes that the compiler makes of one node all keep its name.
  std::string name;
  std::string type;
  std::string domain;               ///< Empty for the standard domain.
  std::vector<std::string> inputs;  ///< An optional input that is left out is "".
  std::vector<std::string> outputs;

 private:
  onnx::AttributeProto& replace_attribute(const std::string& key, int attribute_type);

  std::vector<std::shared_ptr<const onnx::AttributeProto>> attributes_;
  std::vector<std::string> captured_;
};

}  // namespace npu
