#include "compiler/fuse/function.h"

#include <algorithm>

#include "compiler/graph/export.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

std::string extract_function(const Graph& graph, const std::string& input,
                             const std::string& output) {
  Graph part;
  part.opsets = graph.opsets;
  part.values[input] = {ElementType::kFloat32, std::nullopt};
  for (const Node* node : graph.ancestors({output}, {input})) {
    part.nodes.push_back(*node);
    for (const std::string& name : node->inputs) {
      if (graph.constant(name) != nullptr) part.constants[name] = graph.constants.at(name);
    }
  }
  return extract_onnx(part, {output}, {input});
}

}  // namespace

Function::Function(const Graph& graph, const std::string& input, const std::string& output)
    : session_(std::make_shared<OnnxSession>(extract_function(graph, input, output), 1, false)) {}

std::vector<float> Function::operator()(const std::vector<float>& arguments) const {
  // With six axes, the input broadcasts with a constant of any rank, as PRelu demands.
  const Shape shape = {1, 1, 1, 1, 1, std::ssize(arguments)};
  return to_floats(
      session_->run({{session_->input_names()[0], float_array(shape, arguments)}}).begin()->second);
}

const std::vector<std::string>& pointwise_operators() {
  static const auto& types = *new auto(split(
      "Abs Acos Acosh Add And Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Div Elu Equal "
      "Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish LeakyRelu Less LessOrEqual "
      "Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink "
      "Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Tan Tanh ThresholdedRelu Where Xor",
      " "));
  return types;
}

const std::vector<std::string>& fusable_operators() {
  static const auto& types = *new auto(split(
      "Abs Add Celu Clip Elu Erf Gelu HardSigmoid HardSwish LeakyRelu Max Min Mish Mul Neg PRelu "
      "Relu Selu Sigmoid Softplus Sub Tanh",
      " "));
  return types;
}

bool is_pointwise(const Node& node) {
  return node.domain.empty() && std::ranges::count(pointwise_operators(), node.type) > 0;
}

bool is_fusable(const Graph& graph, const Node& node) {
  if (node.is("Div")) return graph.constant(node.inputs[1]) != nullptr;
  return node.domain.empty() && std::ranges::count(fusable_operators(), node.type) > 0;
}

}  // namespace npu
