// ONNX Runtime's dynamic quantization, which finds each activation's scale while the model runs.
#include <algorithm>

#include "compiler/parse/graph_passes.h"

namespace npu {
namespace {

/// A product of integers, with the nodes that scale it back.
struct IntegerProduct {
  const Node* product;
  const Node* quantizer;
  const Array* weight_scales;
};

std::optional<IntegerProduct> match_product(const Graph& graph, const GraphIndex& links,
                                            const Node& node) {
  const auto source = [&](const Node* reader, std::size_t input,
                          std::initializer_list<std::string_view> types) {
    const Node* found = reader != nullptr && reader->has_input(input)
                            ? links.producer(reader->inputs[input])
                            : nullptr;
    return found != nullptr && found->is_any(types) ? found : nullptr;
  };
  const Node* product = source(source(&node, 0, {"Cast"}), 0, {"ConvInteger", "MatMulInteger"});
  const Node* quantizer = source(product, 0, {"DynamicQuantizeLinear"});
  const Node* scales = source(&node, 1, {"Mul"});
  if (!node.is("Mul") || quantizer == nullptr || scales == nullptr ||
      quantizer->outputs.size() < 3 || scales->inputs[0] != quantizer->outputs[1] ||
      !product->has_input(2) || product->inputs[2] != quantizer->outputs[2] ||
      graph.constant(product->inputs[1]) == nullptr ||
      (product->has_input(3) && graph.constant(product->inputs[3]) == nullptr))
    return std::nullopt;
  const Array* weight_scales = graph.constant(scales->inputs[1]);
  if (weight_scales == nullptr || weight_scales->size() == 0) return std::nullopt;
  return IntegerProduct{product, quantizer, weight_scales};
}

Array dequantize_weights(const Graph& graph, const IntegerProduct& match) {
  const Node& node = *match.product;
  const Array& integers = *graph.constant(node.inputs[1]);
  const Array* zeros = node.has_input(3) ? graph.constant(node.inputs[3]) : nullptr;
  // A convolution's output channels are its weights' first axis, and a matrix's their last.
  const std::int64_t run = node.is("ConvInteger") ? integers.size() / integers.shape[0] : 1;
  std::vector<float> values = to_floats(integers);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const auto at = [&](const Array& array) {
      return static_cast<float>(array.get(i / run % array.size()));
    };
    values[i] = (values[i] - (zeros != nullptr && zeros->size() > 0 ? at(*zeros) : 0)) *
                at(*match.weight_scales);
  }
  return float_array(integers.shape, values);
}

/// Gives a convolution the bias that a node of its own adds.
void take_bias(Graph& graph, Node& convolution, Node& sum) {
  const Array* bias = sum.is("Add") ? graph.constant(sum.inputs[1]) : nullptr;
  const Shape& weights = *graph.shape(convolution.inputs[1]);
  Shape by_channel(weights.size(), 1);
  by_channel[1] = weights[0];
  if (bias == nullptr || bias->shape != by_channel) return;
  convolution.inputs.push_back(
      graph.add_constant(sum.inputs[1] + "/flat", float_array({weights[0]}, to_floats(*bias))));
  convolution.outputs = sum.outputs;
  std::swap(sum, convolution);
  convolution.outputs = {convolution.inputs[0] + "/unused"};
}

}  // namespace

void undo_dynamic_quantization(Graph& graph) {
  const GraphIndex links(graph);
  for (Node& node : graph.nodes) {
    const std::optional<IntegerProduct> match = match_product(graph, links, node);
    if (!match || graph.constant(match->product->inputs[1])->size() == 0) continue;
    Node plain = *match->product;
    plain.type = plain.is("ConvInteger") ? "Conv" : "MatMul";
    plain.inputs = {
        match->quantizer->inputs[0],
        graph.add_constant(plain.inputs[1] + "/float", dequantize_weights(graph, *match))};
    plain.outputs = node.outputs;
    node = plain;
    const Node* next = links.only_consumer(node.outputs[0]);
    if (node.is("Conv") && next != nullptr)
      take_bias(graph, node, graph.nodes[next - graph.nodes.data()]);
  }
  graph.prune();
}

}  // namespace npu
