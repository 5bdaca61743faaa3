#include "compiler/graph/node.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/graph/proto.h"

namespace npu {
namespace {

/// The names that a node's subgraphs use and do not define.
void find_captured(const onnx::NodeProto& node, std::set<std::string>& captured) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const onnx::GraphProto& graph = attribute.g();
    std::set<std::string> used;
    for (const onnx::NodeProto& inner : graph.node()) {
      used.insert(inner.input().begin(), inner.input().end());
      find_captured(inner, used);
    }
    for (const onnx::ValueInfoProto& output : graph.output()) used.insert(output.name());
    for (const std::string& defined : defined_names(graph)) used.erase(defined);
    used.erase("");
    captured.merge(used);
  }
}

bool holds_operator(const onnx::AttributeProto& attribute, std::string_view type) {
  return std::ranges::any_of(attribute.g().node(), [&](const onnx::NodeProto& node) {
    return node.op_type() == type || std::ranges::any_of(node.attribute(), [&](const auto& inner) {
             return holds_operator(inner, type);
           });
  });
}

}  // namespace

Node::Node(std::string node_name, std::string node_type, std::vector<std::string> input_names,
           std::vector<std::string> output_names)
    : name(std::move(node_name)),
      type(std::move(node_type)),
      inputs(std::move(input_names)),
      outputs(std::move(output_names)) {}

Node::Node(const onnx::NodeProto& proto)
    : name(proto.name()),
      type(proto.op_type()),
      domain(is_standard_domain(proto.domain()) ? "" : proto.domain()),
      inputs(proto.input().begin(), proto.input().end()),
      outputs(proto.output().begin(), proto.output().end()) {
  for (const onnx::AttributeProto& each : proto.attribute()) {
    attributes_.push_back(std::make_shared<onnx::AttributeProto>(each));
  }
  std::set<std::string> captured;
  find_captured(proto, captured);
  captured_.assign(captured.begin(), captured.end());
}

void Node::write(onnx::NodeProto& proto) const {
  proto.set_name(name);
  proto.set_op_type(type);
  if (!domain.empty()) proto.set_domain(domain);
  for (const std::string& input : inputs) proto.add_input(input);
  for (const std::string& output : outputs) proto.add_output(output);
  for (const auto& each : attributes_) *proto.add_attribute() = *each;
}

bool Node::is_any(std::initializer_list<std::string_view> types) const {
  return domain.empty() && std::ranges::find(types, type) != types.end();
}

bool Node::contains(std::string_view operator_type) const {
  return is(operator_type) || std::ranges::any_of(attributes_, [&](const auto& each) {
           return holds_operator(*each, operator_type);
         });
}

std::vector<std::string> Node::reads() const {
  std::vector<std::string> names = inputs;
  std::erase(names, "");
  names.insert(names.end(), captured_.begin(), captured_.end());
  return names;
}

const onnx::AttributeProto* Node::attribute(std::string_view key) const {
  for (const auto& each : attributes_) {
    if (each->name() == key) return each.get();
  }
  return nullptr;
}

std::int64_t Node::integer(std::string_view key, std::int64_t fallback) const {
  const onnx::AttributeProto* found = attribute(key);
  return found == nullptr ? fallback : found->i();
}

float Node::real(std::string_view key, float fallback) const {
  const onnx::AttributeProto* found = attribute(key);
  return found == nullptr ? fallback : found->f();
}

std::string Node::text(std::string_view key, std::string_view fallback) const {
  const onnx::AttributeProto* found = attribute(key);
  return found == nullptr ? std::string(fallback) : found->s();
}

Shape Node::integers(std::string_view key, const Shape& fallback) const {
  const onnx::AttributeProto* found = attribute(key);
  if (found == nullptr || found->ints().empty()) return fallback;
  return {found->ints().begin(), found->ints().end()};
}

std::vector<float> Node::reals(std::string_view key) const {
  const onnx::AttributeProto* found = attribute(key);
  if (found == nullptr) return {};
  return {found->floats().begin(), found->floats().end()};
}

void Node::remove_attribute(std::string_view key) {
  std::erase_if(attributes_, [&](const auto& each) { return each->name() == key; });
}

onnx::AttributeProto& Node::replace_attribute(const std::string& key, int attribute_type) {
  remove_attribute(key);
  const auto made = std::make_shared<onnx::AttributeProto>();
  made->set_name(key);
  made->set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute_type));
  attributes_.push_back(made);
  return *made;
}

Node& Node::set_integer(const std::string& key, std::int64_t value) {
  replace_attribute(key, onnx::AttributeProto::INT).set_i(value);
  return *this;
}

Node& Node::set_real(const std::string& key, float value) {
  replace_attribute(key, onnx::AttributeProto::FLOAT).set_f(value);
  return *this;
}

Node& Node::set_text(const std::string& key, const std::string& value) {
  replace_attribute(key, onnx::AttributeProto::STRING).set_s(value);
  return *this;
}

Node& Node::set_integers(const std::string& key, const Shape& values) {
  replace_attribute(key, onnx::AttributeProto::INTS)
      .mutable_ints()
      ->Add(values.begin(), values.end());
  return *this;
}

Node& Node::set_reals(const std::string& key, const std::vector<float>& values) {
  replace_attribute(key, onnx::AttributeProto::FLOATS)
      .mutable_floats()
      ->Add(values.begin(), values.end());
  return *this;
}

}  // namespace npu
