#include "compiler/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/graph/einsum.h"
#include "runtime/format/limits.h"
#include "runtime/support/error.h"

namespace npu {

const Array* Graph::constant(const std::string& name) const {
  const auto found = constants.find(name);
  return found == constants.end() ? nullptr : found->second.get();
}

const Shape* Graph::shape(const std::string& name) const {
  if (const Array* array = constant(name)) return &array->shape;
  const auto found = values.find(name);
  if (found == values.end()) return nullptr;
  const std::optional<Shape>& fixed = found->second.shape;
  return fixed ? &*fixed : nullptr;
}

std::optional<ElementType> Graph::type(const std::string& name) const {
  if (const Array* array = constant(name)) return array->type;
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second.type);
}

bool Graph::is_static_float(const std::string& name) const {
  return shape(name) != nullptr && type(name) == ElementType::kFloat32;
}

std::optional<Shape> Graph::integers(const Node& node, const std::string& attribute,
                                     std::size_t input) const {
  if (!node.has_input(input)) return node.integers(attribute);
  const Array* array = constant(node.inputs[input]);
  return array == nullptr ? std::nullopt : std::optional(to_integers(*array));
}

std::string Graph::unused_name(const std::string& stem) const {
  std::string name = stem;
  for (int i = 2; values.contains(name) || constants.contains(name); ++i) {
    name = fmt::format("{}_{}", stem, i);
  }
  return name;
}

std::string Graph::add_constant(const std::string& stem, Array array) {
  std::string name = unused_name(stem);
  constants[name] = std::make_shared<const Array>(std::move(array));
  return name;
}

std::string Graph::add_value(const std::string& stem, const Shape& shape) {
  std::string name = unused_name(stem);
  values[name] = {ElementType::kFloat32, shape};
  return name;
}

std::vector<const Node*> Graph::ancestors(const std::vector<std::string>& ends,
                                          const std::set<std::string>& starts) const {
  std::set<std::string> needed(ends.begin(), ends.end());
  std::vector<const Node*> found;
  for (const Node& node : std::views::reverse(nodes)) {
    const auto is_needed = [&](const std::string& name) {
      return needed.contains(name) && !starts.contains(name) && !constants.contains(name);
    };
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    found.push_back(&node);
    for (const std::string& name : node.reads()) needed.insert(name);
  }
  std::ranges::reverse(found);
  return found;
}

void Graph::prune() {
  const std::vector<std::string> ends = names_of(outputs);
  const std::vector<std::string> starts = names_of(inputs);
  std::set<std::string> read(ends.begin(), ends.end());
  std::vector<Node> kept;
  for (const Node* node : ancestors(ends, {starts.begin(), starts.end()})) {
    kept.push_back(*node);
    for (const std::string& name : node->reads()) read.insert(name);
  }
  nodes = std::move(kept);
  std::erase_if(constants, [&](const auto& entry) { return !read.contains(entry.first); });
}

GraphIndex::GraphIndex(const Graph& graph) {
  for (const Port& output : graph.outputs) outputs_.insert(output.name);
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty()) producers_[name] = &node;
    }
    for (const std::string& name : node.reads()) {
      std::vector<const Node*>& readers = consumers_[name];
      if (readers.empty() || readers.back() != &node) readers.push_back(&node);
    }
  }
}

const Node* GraphIndex::producer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found == producers_.end() ? nullptr : found->second;
}

const std::vector<const Node*>& GraphIndex::consumers(const std::string& name) const {
  static const std::vector<const Node*> kNone;
  const auto found = consumers_.find(name);
  return found == consumers_.end() ? kNone : found->second;
}

const Node* GraphIndex::only_consumer(const std::string& name) const {
  return consumers(name).size() == 1 && !is_output(name) ? consumers(name)[0] : nullptr;
}

void check_tensor_size(const std::string& name, const Shape& shape) {
  Shape known = shape;
  std::erase_if(known, [](std::int64_t size) { return size < 0; });
  if (count_elements(known) <= kMaxElements) return;
  throw Error(fmt::format("the tensor \"{}\" has the shape {}, which is more than 2^28 elements",
                          name, to_string(shape)),
              "That is the limit. Compile the model for a smaller input.");
}

Array float_array(const Shape& shape, const std::vector<float>& values) {
  Array array(ElementType::kFloat32, shape);
  std::ranges::copy(values, reinterpret_cast<float*>(array.bytes.data()));
  return array;
}

Array integer_array(const Shape& values) {
  Array array(ElementType::kInt64, {std::ssize(values)});
  std::ranges::copy(values, reinterpret_cast<std::int64_t*>(array.bytes.data()));
  return array;
}

Shape to_integers(const Array& array) {
  const Array converted = array.converted(ElementType::kInt64);
  return {converted.as<std::int64_t>().begin(), converted.as<std::int64_t>().end()};
}

std::vector<float> to_floats(const Array& array) {
  const Array converted = array.converted(ElementType::kFloat32);
  return {converted.as<float>().begin(), converted.as<float>().end()};
}

std::int64_t count_macs(const Graph& graph, const Node& node) {
  if (node.is("Einsum")) {
    const std::optional<Einsum> einsum = Einsum::read(graph, node);
    return einsum ? einsum->count_macs() : 0;
  }
  if (!node.is_any({"Conv", "ConvTranspose", "MatMul", "Gemm"})) return 0;
  const Shape* input = graph.shape(node.inputs[0]);
  const Shape* weights = graph.shape(node.inputs[1]);
  const Shape* output = graph.shape(node.outputs[0]);
  if (input == nullptr || weights == nullptr || output == nullptr) return 0;
  if (node.is("MatMul")) return count_elements(*output) * input->back();
  if (node.is("Gemm")) return count_elements(*input) * output->back();
  return count_elements(node.is("Conv") ? *output : *input) *
         count_elements({weights->begin() + 1, weights->end()});
}

}  // namespace npu
