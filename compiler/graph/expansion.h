#pragma once

#include <fmt/format.h>

#include <deque>

#include "compiler/graph/node.h"
#include "compiler/graph/proto.h"

namespace npu {

/// Writes the nodes that take one node's place. Shapes are not known yet, so they are read with
/// Shape nodes, which constant folding removes.
class Expansion {
 public:
  Expansion(const Node& node, onnx::GraphProto& target) : node_(node), target_(target) {}

  Node& add(const std::string& type, const std::vector<std::string>& inputs) {
    return nodes_.emplace_back(node_.name, type, inputs, std::vector{next_name()});
  }
  std::string call(const std::string& type, const std::vector<std::string>& inputs) {
    return add(type, inputs).outputs[0];
  }
  std::string integers(const Shape& values) {
    return add("Constant", {}).set_integers("value_ints", values).outputs[0];
  }
  std::string number(float value) {
    return add("Constant", {}).set_real("value_float", value).outputs[0];
  }
  std::string to_float(const std::string& value) {
    return add("Cast", {value}).set_integer("to", onnx::TensorProto::FLOAT).outputs[0];
  }
  std::string sizes(const std::string& value, int start, int end) {
    return add("Shape", {value}).set_integer("start", start).set_integer("end", end).outputs[0];
  }
  std::string joined(const std::vector<std::string>& parts) {
    return add("Concat", parts).set_integer("axis", 0).outputs[0];
  }
  std::string transposed(const std::string& value, const Shape& order) {
    return add("Transpose", {value}).set_integers("perm", order).outputs[0];
  }

  Node& add(const Node& node) {
    const std::string output = next_name();
    Node& added = nodes_.emplace_back(node);
    added.outputs = {output};
    return added;
  }

  /// Writes the nodes to the target. The last one takes over the original's outputs.
  void finish() {
    nodes_.back().outputs =
        nodes_.back().type == node_.type ? node_.outputs : std::vector{node_.outputs[0]};
    for (const Node& each : nodes_) each.write(*target_.add_node());
  }

 private:
  [[nodiscard]] std::string next_name() const {
    return fmt::format("{}/step{}", node_.outputs[0], nodes_.size());
  }

  const Node& node_;
  onnx::GraphProto& target_;
  std::deque<Node> nodes_;
};

}  // namespace npu
