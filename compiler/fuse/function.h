#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

class OnnxSession;

/// Some nodes that together are a function of one number. ONNX Runtime evaluates them, so any
/// spelling of any activation is the same to the compiler.
class Function {
 public:
  /// Takes the nodes that compute `output` from `input`.
  Function(const Graph& graph, const std::string& input, const std::string& output);

  [[nodiscard]] std::vector<float> operator()(const std::vector<float>& arguments) const;

 private:
  std::shared_ptr<const OnnxSession> session_;
};

const std::vector<std::string>& pointwise_operators();
const std::vector<std::string>& fusable_operators();

/// Whether each output element comes from the same element of each input.
bool is_pointwise(const Node& node);

/// Whether a convolution's curve can follow the node: it is continuous and of moderate slope.
bool is_fusable(const Graph& graph, const Node& node);

}  // namespace npu
