#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

class OnnxSession;

/// Some nodes that together are a function of one number. ONNX Runtime evaluates them, so any
/// spelling of any activation is the same to the compiler.
class Function {
 public:
  /// The nodes between the two values.
  Function(const Graph& graph, const std::string& input, const std::string& output);

  [[nodiscard]] std::vector<float> operator()(const std::vector<float>& arguments) const;

 private:
  std::shared_ptr<const OnnxSession> session_;
};

std::span<const std::string_view> pointwise_operators();
std::span<const std::string_view> gentle_operators();

/// Whether each output element comes from the same element of each input.
bool is_pointwise(const Node& node);

/// Whether it is continuous and of moderate slope, so that a few parabolas can follow it.
bool is_gentle(const Graph& graph, const Node& node);

}  // namespace npu
