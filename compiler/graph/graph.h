// An ONNX graph, as the compiler's stages hand it on.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/graph/node.h"
#include "runtime/format/model.h"

namespace npu {

/// The newest opset that the compiler and its ONNX Runtime know.
inline constexpr int kOpset = 21;

/// A graph input or a node's output that is no constant.
struct Value {
  ElementType type = ElementType::kFloat32;
  std::optional<Shape> shape;  ///< Absent where it depends on the data.
};

/// How a QDQ model has quantized a value, as unsigned integers.
struct Quantization {
  float scale = 1;
  int zero_point = 0;
  int bits = 8;

  bool operator==(const Quantization&) const = default;
};

/// How a QDQ model has quantized some weights.
struct QdqWeightScales {
  std::vector<float> steps;  ///< One, or one for each output channel.
  int bits = 8;
  std::optional<Quantization> whole{};  ///< Where one scale and zero point give all of the values.
};

/// A metadata key. It marks a QDQ model in which no range stands in for a dropped Relu or Clip.
inline constexpr const char* kKeepsClippingKey = "gst-npu.keeps_clipping";

struct Graph {
  std::map<std::string, int> opsets;  ///< By domain.
  std::map<std::string, std::string> metadata;
  /// The ports have the types that the file gave them. Inside the graph, float16 is float32.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Node> nodes;  ///< In topological order.
  std::map<std::string, std::shared_ptr<const Array>> constants;
  /// Every array that is no constant. Sequences and the like are neither values nor constants.
  std::map<std::string, Value> values;
  std::map<std::string, Quantization> quantized;
  std::map<std::string, QdqWeightScales> weight_steps;  ///< By the constant that a node reads.

  [[nodiscard]] int opset() const { return opsets.at(""); }

  /// Null where the name is not a constant's.
  [[nodiscard]] const Array* constant(const std::string& name) const;
  /// The shape of a value or a constant. Null where it is not fixed.
  [[nodiscard]] const Shape* shape(const std::string& name) const;
  [[nodiscard]] std::optional<ElementType> type(const std::string& name) const;
  /// Whether the name is of a float32 array with a fixed shape.
  [[nodiscard]] bool is_static_float(const std::string& name) const;

  /// Integers that older opsets give as an attribute and newer ones as an input. Empty where they
  /// are left out, and absent where the input is no constant.
  [[nodiscard]] std::optional<Shape> integers(const Node& node, const std::string& attribute,
                                              std::size_t input) const;

  /// A name that no value or constant has: `stem`, with a number after it if need be.
  [[nodiscard]] std::string unused_name(const std::string& stem) const;
  std::string add_constant(const std::string& stem, Array array);
  std::string add_value(const std::string& stem, const Shape& shape);

  /// The nodes that compute `ends`, in order, going back no further than `starts`.
  [[nodiscard]] std::vector<const Node*> ancestors(const std::vector<std::string>& ends,
                                                   const std::set<std::string>& starts = {}) const;

  /// Drops the nodes and constants that no output needs.
  void prune();
};

/// The producer and the consumers of each value. Valid until the graph's nodes change.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  [[nodiscard]] const Node* producer(const std::string& name) const;
  /// The nodes that read the value, each once, in the graph's order.
  [[nodiscard]] const std::vector<const Node*>& consumers(const std::string& name) const;
  [[nodiscard]] bool is_output(const std::string& name) const { return outputs_.contains(name); }
  /// The value's only consumer. Null where it has none or several, or is an output of the graph.
  [[nodiscard]] const Node* only_consumer(const std::string& name) const;

 private:
  std::map<std::string, const Node*> producers_;
  std::map<std::string, std::vector<const Node*>> consumers_;
  std::set<std::string> outputs_;
};

/// Throws where a value of this shape is past the limit. Sizes that are not known count as 1.
void check_tensor_size(const std::string& name, const Shape& shape);

Array float_array(const Shape& shape, const std::vector<float>& values);
Array integer_array(const Shape& values);
Shape to_integers(const Array& array);
std::vector<float> to_floats(const Array& array);

/// The multiply-accumulates of a convolution or a matrix product whose shapes are fixed, else 0.
std::int64_t count_macs(const Graph& graph, const Node& node);

}  // namespace npu
