#include "compiler/head/head_layout.h"

#include <algorithm>
#include <ranges>

#include "runtime/format/limits.h"

namespace npu {
namespace {

/// Excludes YOLOv8's DFL: a convolution of a softmax to one channel is part of the decoding.
bool is_learned_convolution(const Graph& graph, const GraphIndex& links, const Node& node) {
  if (!node.is("Conv") || graph.constant(node.inputs[1]) == nullptr) return false;
  const Node* source = links.producer(node.inputs[0]);
  while (source != nullptr &&
         source->is_any({"Transpose", "Reshape", "Clip", "QuantizeLinear", "DequantizeLinear"})) {
    source = links.producer(source->inputs[0]);
  }
  return source == nullptr || !source->is("Softmax") || graph.shape(node.inputs[1])->front() != 1;
}

/// Steps over a bias, a gain, and another tool's quantization.
std::string follow_branch(const Graph& graph, const GraphIndex& links, std::string value) {
  for (const Node* next = links.only_consumer(value); next != nullptr;
       next = links.only_consumer(value)) {
    const Shape& shape = *graph.shape(value);
    const auto is_by_channel = [&](const std::string& name) {
      const Array* array = graph.constant(name);
      return array != nullptr && (array->size() == 1 || array->size() == shape[1]);
    };
    const bool is_affine = next->is_any({"Add", "Mul", "BatchNormalization"}) &&
                           std::ranges::any_of(next->inputs, is_by_channel);
    const Shape* result = graph.shape(next->outputs[0]);
    if (result == nullptr || *result != shape ||
        !(is_affine || next->is_any({"Clip", "Relu", "QuantizeLinear", "DequantizeLinear"})))
      break;
    value = next->outputs[0];
  }
  return value;
}

/// Makes one branch of those that a Concat and a Gather interleave, as `npu quantize` writes them.
void join_parts(const Graph& graph, const Node& gather, const Node& concat, HeadLayout& layout) {
  const Array* order = graph.constant(gather.inputs[1]);
  if (order == nullptr || order->shape.size() != 1 || gather.integer("axis", 0) != 1 ||
      concat.integer("axis", 0) != 1)
    return;
  const Shape places = to_integers(*order);
  std::optional<HeadLayout::Branch> joined;
  std::int64_t next = 0;
  for (const std::string& value : concat.inputs) {
    const auto part = std::ranges::find(layout.branches, value, &HeadLayout::Branch::value);
    if (part == layout.branches.end()) return;
    if (!joined)
      joined = {part->convolution,
                gather.outputs[0],
                {part->shape[0], part->shape[1], std::ssize(places)}};
    std::vector<int> channels(part->shape[2]);
    for (int& channel : channels)
      channel = static_cast<int>(std::ranges::find(places, next++) - places.begin());
    joined->parts[channels] = value;
  }
  if (!joined) return;
  *std::ranges::find(layout.branches, concat.inputs[0], &HeadLayout::Branch::value) = *joined;
  std::erase_if(layout.branches, [&](const HeadLayout::Branch& branch) {
    return std::ranges::count(concat.inputs, branch.value) > 0;
  });
}

/// A decoder's only weights are the numbers of the bins.
bool has_weights(const Graph& graph, const Node* node) {
  return node->is_any({"MatMul", "Gemm", "LSTM", "GRU"}) &&
         std::ranges::any_of(node->inputs, [&](const std::string& name) {
           return graph.constant(name) != nullptr && graph.constant(name)->size() > kMaxBins;
         });
}

/// Rockchip's exports also sum each cell's scores, and some take the mean of the bins.
bool leaves_undecoded(const Node* node) {
  return node->is_any({"Sigmoid", "Softmax", "Concat", "Split", "Slice", "Gather", "Transpose",
                       "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Clip",
                       "ReduceSum", "Conv", "MatMul", "QuantizeLinear", "DequantizeLinear"});
}

std::optional<HeadLayout> find_layout(const Graph& graph, const std::optional<Port>& prototypes) {
  HeadLayout layout{.prototypes = prototypes, .outputs = graph.outputs};
  if (prototypes)
    std::erase_if(layout.outputs, [&](const Port& port) { return port.name == prototypes->name; });
  const std::vector<const Node*> nodes = graph.ancestors(names_of(layout.outputs));
  const GraphIndex links(graph);
  std::set<std::string> feeds_convolution;
  const auto is_feeding = [&](const std::string& name) { return feeds_convolution.contains(name); };
  for (const Node* node : std::views::reverse(nodes)) {
    const bool feeds = std::ranges::any_of(node->outputs, is_feeding);
    if (!feeds && !is_learned_convolution(graph, links, *node)) continue;
    for (const std::string& name : node->reads()) feeds_convolution.insert(name);
    if (feeds) continue;
    const Shape* shape = graph.shape(node->outputs[0]);
    if (shape == nullptr || shape->size() != 4 || shape->front() != 1 ||
        count_elements(*shape) == 0) {
      return std::nullopt;
    }
    const std::string value = follow_branch(graph, links, node->outputs[0]);
    if (!graph.is_static_float(value)) return std::nullopt;
    layout.branches.insert(layout.branches.begin(),
                           {*node, value, {(*shape)[2], (*shape)[3], (*shape)[1]}});
  }
  for (const Node* node : nodes) {
    const Node* source = node->is("Gather") ? links.producer(node->inputs[0]) : nullptr;
    if (source != nullptr && source->is("Concat")) join_parts(graph, *node, *source, layout);
  }
  std::map<Shape, std::vector<int>, std::greater<>> by_size;
  for (int i = 0; i < std::ssize(layout.branches); ++i)
    by_size[{layout.branches[i].shape[0], layout.branches[i].shape[1]}].push_back(i);
  for (const auto& [size, branches] : by_size) layout.grids.push_back(branches);
  const std::vector<const Node*> tail = graph.ancestors(names_of(layout.outputs), layout.values());
  if (layout.grids.empty() ||
      std::ranges::any_of(tail, [&](const Node* node) { return has_weights(graph, node); }))
    return std::nullopt;
  layout.is_cut = std::ranges::all_of(tail, leaves_undecoded);
  return layout;
}

}  // namespace

std::set<std::string> HeadLayout::values() const {
  std::set<std::string> names;
  for (const Branch& branch : branches) names.insert(branch.value);
  return names;
}

std::vector<HeadLayout> find_head_layouts(const Graph& graph) {
  const auto pixels_of = [&](const Port& port) {
    const bool is_map =
        graph.is_static_float(port.name) && port.shape.size() == 4 && port.shape[0] == 1;
    return is_map ? port.shape[2] * port.shape[3] : 0;
  };
  std::vector<HeadLayout> layouts;
  const auto add = [&](const std::optional<Port>& prototypes) {
    if (std::optional<HeadLayout> layout = find_layout(graph, prototypes))
      layouts.push_back(std::move(*layout));
  };
  const Port& largest = *std::ranges::max_element(graph.outputs, {}, pixels_of);
  if (graph.outputs.size() > 1 && pixels_of(largest) > 0) add(largest);
  add(std::nullopt);
  return layouts;
}

}  // namespace npu
