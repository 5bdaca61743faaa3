// Heads that are read from the model's own outputs.
#include "compiler/head/recognize.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The port's shape without a leading batch of 1.
Shape row_shape(const Port& port) {
  const bool has_batch = port.shape.size() > 1 && port.shape[0] == 1;
  return {port.shape.begin() + (has_batch ? 1 : 0), port.shape.end()};
}

/// The index of the only output that has `length` numbers a row, of this ElementTraits::kind.
std::optional<int> find_column(const Graph& graph, char kind, int length) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(graph.outputs); ++i) {
    const Shape shape = row_shape(graph.outputs[i]);
    const bool fits = length == 1 ? shape.size() == 1 : shape.size() == 2 && shape[1] == length;
    if (fits && traits(graph.outputs[i].type).kind == kind) found.push_back(i);
  }
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

}  // namespace

std::optional<BoxList> match_box_list(const Graph& graph) {
  const auto selects = [](const Node& node) {
    return node.contains("NonMaxSuppression") || node.contains("TopK");
  };
  if (std::ranges::none_of(graph.nodes, selects)) return std::nullopt;
  if (graph.outputs.size() == 1) {
    if (find_column(graph, 'f', 6)) return BoxList{{0, 6, 0}, {0, 6, 4}, {0, 6, 5}};
    // Each row starts with the picture's place in the batch.
    if (find_column(graph, 'f', 7)) return BoxList{{0, 7, 1}, {0, 7, 6}, {0, 7, 5}};
  }
  const std::optional<int> corners = find_column(graph, 'f', 4);
  const std::optional<int> score = find_column(graph, 'f', 1);
  const std::optional<int> label = find_column(graph, 'i', 1);
  if (corners && score && label) return BoxList{{*corners, 4, 0}, {*score, 1, 0}, {*label, 1, 0}};
  return std::nullopt;
}

bool confirms_box_list(const Graph& graph, const BoxList& list, const NamedArrays& outputs) {
  const auto array = [&](const BoxList::Field& field) -> const Array& {
    return outputs.at(graph.outputs[field.output].name);
  };
  const auto at = [&](const BoxList::Field& field, std::int64_t row, int column = 0) {
    return array(field).get(row * field.row_length + field.column + column);
  };
  const std::int64_t rows = array(list.score).size() / list.score.row_length;
  if (array(list.corners).size() != rows * list.corners.row_length ||
      array(list.label).size() != rows * list.label.row_length) {
    return false;
  }
  double farthest = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const double score = at(list.score, row);
    if (score <= 0) continue;
    if (score > 1 || at(list.label, row) != std::round(at(list.label, row)) ||
        at(list.corners, row, 0) > at(list.corners, row, 2) ||
        at(list.corners, row, 1) > at(list.corners, row, 3)) {
      return false;
    }
    farthest = std::max({farthest, at(list.corners, row, 2), at(list.corners, row, 3)});
  }
  constexpr double kBeyondFractions = 2;
  return farthest == 0 || farthest > kBeyondFractions;
}

std::optional<Classifier> match_classifier(const Graph& graph) {
  if (graph.outputs.size() != 1 || !graph.is_static_float(graph.outputs[0].name))
    return std::nullopt;
  const Shape& shape = graph.outputs[0].shape;
  if (shape.size() < 2 || shape[1] < 2 || shape[1] != count_elements(shape)) return std::nullopt;

  // A classifier ends in a linear layer, followed at most by a pool, a bias and an activation.
  const GraphIndex links(graph);
  Classifier classifier;
  const Node* node = links.producer(graph.outputs[0].name);
  while (node != nullptr && !node->is_any({"Gemm", "MatMul", "Conv"})) {
    if (node->is_any({"Softmax", "Sigmoid"})) {
      classifier.gives_logits = false;
    } else if (!node->is_any({"Reshape", "Flatten", "Squeeze", "Identity", "Add", "Relu", "Div",
                              "GlobalAveragePool", "ReduceMean", "QuantizeLinear",
                              "DequantizeLinear", "Clip", "LogSoftmax"}) ||
               (node->is("Div") && graph.constant(node->inputs[1]) == nullptr)) {
      return std::nullopt;
    }
    const bool has_bias_first = graph.constant(node->inputs[0]) != nullptr;
    node = links.producer(has_bias_first ? node->inputs.back() : node->inputs[0]);
  }
  return node == nullptr ? std::nullopt : std::optional(classifier);
}

}  // namespace npu
