#include "compiler/head/head_layout.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/graph/export.h"
#include "compiler/head/exact_tensor.h"
#include "runtime/arithmetic/real.h"
#include "runtime/heads/grid_decoder.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/random.h"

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

/// Steps over a bias, and over another tool's quantization.
std::string follow_branch(const Graph& graph, const GraphIndex& links, std::string value) {
  for (const Node* next = links.only_consumer(value); next != nullptr;
       next = links.only_consumer(value)) {
    const bool is_bias = next->is("Add") && graph.constant(next->inputs[1]) != nullptr &&
                         graph.shape(next->outputs[0]) != nullptr &&
                         *graph.shape(next->outputs[0]) == *graph.shape(value);
    if (!is_bias && !next->is_any({"Clip", "QuantizeLinear", "DequantizeLinear"})) break;
    value = next->outputs[0];
  }
  return value;
}

std::set<std::string> branch_values(const HeadLayout& layout) {
  std::set<std::string> names;
  for (const HeadLayout::Branch& branch : layout.branches) names.insert(branch.value);
  return names;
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

bool group_by_size(HeadLayout& layout, const Preprocessing& picture) {
  std::map<int, std::vector<int>> by_stride;
  for (int i = 0; i < std::ssize(layout.branches); ++i) {
    const Shape& shape = layout.branches[i].shape;
    const auto stride = static_cast<int>(picture.height / shape[0]);
    if (shape[0] * stride != picture.height || shape[1] * stride != picture.width) return false;
    by_stride[stride].push_back(i);
  }
  for (const auto& [stride, branches] : by_stride) layout.grids.push_back({stride, branches});
  return !layout.grids.empty();
}

/// For a head with suppression, few scores are high, so that the winners are clear.
std::vector<std::vector<float>> make_random_logits(const HeadLayout& layout, const GridHead& head) {
  Random random(1);
  std::vector<std::vector<float>> branches;
  for (const HeadLayout::Branch& branch : layout.branches) {
    for (float& value : branches.emplace_back(count_elements(branch.shape))) {
      value = static_cast<float>(random.uniform(-2, 2));
    }
  }
  if (head.form != GridHead::Form::kSuppressed) return branches;
  for (const GridHead::Level& level : head.levels) {
    std::vector<float>& logits = branches[level.classes.tensor];
    std::ranges::fill(logits, -12.0F);
    for (int i = 0; i < 6; ++i) {
      logits[random.below(std::ssize(logits))] = static_cast<float>(random.uniform(0.5, 4));
    }
  }
  return branches;
}

Array decode_branches(const HeadLayout& layout, const GridHead& head,
                      const std::vector<std::vector<float>>& branches) {
  const auto model = std::make_shared<Model>();
  model->head = head;
  std::vector<std::vector<std::int32_t>> elements;
  std::vector<std::uint8_t*> addresses;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    Tensor& tensor = model->tensors.emplace_back(Tensor{"", layout.branches[i].shape});
    make_exact(tensor);
    std::vector<std::int32_t>& values = elements.emplace_back();
    for (const float value : branches[i]) values.push_back(quantize(value, tensor));
    addresses.push_back(reinterpret_cast<std::uint8_t*>(values.data()));
  }
  Results results;
  results.keep(model, {model->tensors, addresses});
  return GridDecoder(*model, head).output(results);
}

}  // namespace

std::optional<HeadLayout> find_head_layout(const Graph& graph, const Preprocessing& picture) {
  const GraphIndex links(graph);
  HeadLayout layout;
  std::set<std::string> feeds_convolution;
  const auto is_feeding = [&](const std::string& name) { return feeds_convolution.contains(name); };
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const bool feeds = std::ranges::any_of(node.outputs, is_feeding);
    if (!feeds && !is_learned_convolution(graph, links, node)) continue;
    for (const std::string& name : node.reads()) feeds_convolution.insert(name);
    if (feeds) continue;
    const Shape* shape = graph.shape(node.outputs[0]);
    if (shape == nullptr || shape->size() != 4 || shape->front() != 1 ||
        count_elements(*shape) == 0) {
      return std::nullopt;
    }
    const std::string value = follow_branch(graph, links, node.outputs[0]);
    if (!graph.is_static_float(value)) return std::nullopt;
    layout.branches.insert(layout.branches.begin(),
                           {node, value, {(*shape)[2], (*shape)[3], (*shape)[1]}});
  }
  for (const Node& node : graph.nodes) {
    const Node* source = node.is("Gather") ? links.producer(node.inputs[0]) : nullptr;
    if (source != nullptr && source->is("Concat")) join_parts(graph, node, *source, layout);
  }
  if (!group_by_size(layout, picture)) return std::nullopt;
  layout.is_cut = std::ranges::all_of(
      graph.ancestors(names_of(graph.outputs), branch_values(layout)), [](const Node* node) {
        return node->is_any({"Sigmoid", "Concat", "Transpose", "Reshape", "Identity", "Clip"});
      });
  return layout;
}

DecoderProbe::DecoderProbe(const Graph& graph, const HeadLayout& layout)
    : layout_(layout),
      output_(graph.outputs[0]),
      onnx_(extract_onnx(graph, {output_.name}, branch_values(layout))) {}

std::optional<Array> DecoderProbe::run(const std::vector<std::vector<float>>& branches) const {
  NamedArrays inputs;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const Shape& shape = layout_.branches[i].shape;
    const std::int64_t cells = shape[0] * shape[1];
    std::vector<float> planar(branches[i].size());
    for (std::int64_t k = 0; k < std::ssize(planar); ++k) {
      planar[k % shape[2] * cells + k / shape[2]] = branches[i][k];
    }
    inputs[layout_.branches[i].value] = float_array({1, shape[2], shape[0], shape[1]}, planar);
  }
  try {
    return OnnxSession(onnx_, 1, false).run(inputs).at(output_.name);
  } catch (const OnnxRuntimeError&) {
    return std::nullopt;  // The decoding reads more than the branches, so it is no known head.
  }
}

std::optional<Array> DecoderProbe::output_for_zeros() const {
  std::vector<std::vector<float>> zeros;
  zeros.reserve(layout_.branches.size());
  for (const HeadLayout::Branch& branch : layout_.branches)
    zeros.emplace_back(count_elements(branch.shape));
  return run(zeros);
}

bool DecoderProbe::agrees_with(const GridHead& head) const {
  if (head.output_shape() != output_.shape) return false;
  const std::vector<std::vector<float>> branches = make_random_logits(layout_, head);
  const std::optional<Array> theirs = run(branches);
  if (!theirs || theirs->shape != output_.shape || theirs->type != ElementType::kFloat32)
    return false;
  // The tolerance allows for constants that were stored as float16.
  return std::ranges::equal(
      theirs->as<float>(), decode_branches(layout_, head, branches).as<float>(),
      [](float a, float b) { return std::abs(a - b) <= 2e-3F * (1 + std::abs(b)); });
}

}  // namespace npu
