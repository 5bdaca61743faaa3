
#include <cmath>

#include "compiler/parse/graph_passes.h"

namespace npu {
namespace {

/// `integers` is the value between the two nodes, or the constant that is dequantized.
std::optional<Quantization> read_quantization(const Graph& graph, const Node& node,
                                              const std::string& integers) {
  const Array* scale = graph.constant(node.inputs[1]);
  const Array* zero = node.has_input(2) ? graph.constant(node.inputs[2]) : nullptr;
  const std::optional<ElementType> type = graph.type(integers);
  if (scale == nullptr || scale->size() != 1 || !std::isnormal(scale->get(0)) ||
      scale->get(0) < 0 || (node.has_input(2) && (zero == nullptr || zero->size() != 1)) || !type ||
      traits(*type).size > 2) {
    return std::nullopt;
  }
  const int bits = 8 * traits(*type).size;
  const int offset = traits(*type).kind == 'i' ? 1 << (bits - 1) : 0;
  return Quantization{static_cast<float>(scale->get(0)),
                      offset + (zero == nullptr ? 0 : static_cast<int>(zero->get(0))), bits};
}

/// A quantizer drops a Relu or a Clip where the range does its work. After a node that only moves
/// values, or that is such a function itself, there is none to lose.
bool may_hide_clipping(const Node* producer, const Quantization& quantization) {
  return quantization.zero_point == 0 && producer != nullptr &&
         producer->is_any(
             {"Add", "BatchNormalization", "Conv", "ConvTranspose", "Gemm", "MatMul", "Sub"});
}

Node make_clip(Graph& graph, const Node& node, const std::string& input,
               const Quantization& quantization) {
  const float high = quantization.scale * static_cast<float>((1 << quantization.bits) - 1);
  Node clip(node.name, "Clip", {input}, {node.outputs[0]});
  if (graph.opset() < 11) return clip.set_real("min", 0).set_real("max", high);
  clip.inputs.push_back(graph.add_constant(node.outputs[0] + "/min", float_array({}, {0})));
  clip.inputs.push_back(graph.add_constant(node.outputs[0] + "/max", float_array({}, {high})));
  return clip;
}

/// The input of a node that only reshapes has the same quantization as its result.
void propagate_to_sources(Graph& graph, const GraphIndex& links, const std::string& value) {
  const Node* producer = links.producer(value);
  if (producer == nullptr ||
      !producer->is_any({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"}))
    return;
  const std::string& source = producer->inputs[0];
  if (links.only_consumer(source) != nullptr &&
      graph.quantized.try_emplace(source, graph.quantized.at(value)).second) {
    propagate_to_sources(graph, links, source);
  }
}

}  // namespace

void note_stated_weights(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty()) continue;
    const auto source = graph.weight_steps.find(node.inputs[0]);
    if (source != graph.weight_steps.end() && node.is_any({"Mul", "Reshape", "Transpose"})) {
      graph.weight_steps[node.outputs[0]] = {source->second.steps, source->second.bits};
    }
    if (node.type != "DequantizeLinear" || !node.has_input(1)) continue;
    const Array* integers = graph.constant(node.inputs[0]);
    const Array* steps = graph.constant(node.inputs[1]);
    if (integers == nullptr || steps == nullptr || traits(integers->type).size > 2 ||
        steps->size() == 0 || steps->type != ElementType::kFloat32)
      continue;
    graph.weight_steps[node.outputs[0]] = {to_floats(*steps), 8 * traits(integers->type).size,
                                           read_quantization(graph, node, node.inputs[0])};
  }
}

void absorb_quantization(Graph& graph) {
  undo_dynamic_quantization(graph);
  const GraphIndex links(graph);
  std::vector<std::string> reshaped;
  // The domain is not checked, since some tools write these operators in their own.
  for (Node& node : graph.nodes) {
    const Node* quantizer =
        node.type == "DequantizeLinear" ? links.producer(node.inputs[0]) : nullptr;
    if (quantizer == nullptr || quantizer->type != "QuantizeLinear") continue;
    const std::string source = quantizer->inputs[0];
    const std::optional<Quantization> down = read_quantization(graph, *quantizer, node.inputs[0]);
    const std::optional<Quantization> up = read_quantization(graph, node, node.inputs[0]);
    if (!down || down != up || graph.type(source) != ElementType::kFloat32) continue;
    graph.quantized[node.outputs[0]] = *down;
    if (!graph.metadata.contains(kKeepsClippingKey) &&
        may_hide_clipping(links.producer(source), *down)) {
      node = make_clip(graph, node, source, *down);
    } else {
      graph.quantized.try_emplace(source, *down);
      reshaped.push_back(source);
      node = {node.name, "Identity", {source}, {node.outputs[0]}};
    }
  }
  for (const std::string& value : reshaped) propagate_to_sources(graph, links, value);
  remove_needless_nodes(graph);
}

}  // namespace npu
