#include "compiler/head/resize_export.h"

#include <algorithm>
#include <cmath>

#include "compiler/graph/export.h"
#include "compiler/head/recognize.h"
#include "compiler/parse/graph_passes.h"
#include "media/synthetic.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/rounding.h"

namespace npu {
namespace {

/// The index of a node's input that states its output's shape, if that is a constant.
std::optional<std::size_t> find_stated_shape(const Graph& graph, const Node& node) {
  const std::size_t input = node.is("Resize") ? 3 : 1;
  const bool states_it =
      node.is_any({"Reshape", "Expand", "Resize"}) && node.has_input(input) &&
      graph.constant(node.inputs[input]) != nullptr && graph.shape(node.outputs[0]) != nullptr &&
      graph.constant(node.inputs[input])->size() == std::ssize(*graph.shape(node.outputs[0]));
  return states_it ? std::optional(input) : std::nullopt;
}

/// Makes a copy for an input of another shape. For each node, `change_shape` gets the shape that it
/// states, and `change_constant` each constant that it combines with a value.
std::optional<Graph> rewrite(const Graph& graph, const Shape& wanted, const Workers& workers,
                             const auto& change_shape, const auto& change_constant) {
  Graph copy = graph;
  for (Node& node : copy.nodes) {
    if (const std::optional<std::size_t> input = find_stated_shape(graph, node)) {
      node.inputs[*input] =
          copy.add_constant(node.outputs[0] + "/shape",
                            integer_array(change_shape(node, *graph.shape(node.outputs[0]))));
    }
    for (std::string& input : node.inputs) {
      if (!node.is_any({"Add", "Sub", "Mul", "Div", "Concat"}) || graph.constant(input) == nullptr)
        continue;
      if (std::optional<Array> changed = change_constant(node, *graph.constant(input)))
        input = copy.add_constant(input, std::move(*changed));
    }
  }
  Port& input = copy.inputs[0];
  input.shape = wanted;
  copy.values = {{input.name, {working_type(input.type), wanted}}};
  for (Port& output : copy.outputs) output.shape.clear();
  try {
    check_tensor_size(input.name, wanted);
    fold(copy, {}, workers);
    return copy;
  } catch (const Error&) {
    workers.reporter.check_cancelled();
    return std::nullopt;
  }
}

bool gives_the_first(const Graph& batch, const Graph& single, const Workers& workers) try {
  const Port& port = single.inputs[0];
  NamedArrays inputs = synthetic_tensors(batch.inputs, 1);
  const auto run = [&](const Graph& graph) {
    return OnnxSession(extract_onnx(graph, names_of(graph.outputs)), workers.jobs, false)
        .run(inputs, workers.reporter.cancellation.get_token());
  };
  const NamedArrays wanted = run(batch);
  inputs[port.name] = Array({inputs[port.name].type, port.shape, inputs[port.name].bytes.data()},
                            working_type(port.type));
  return std::ranges::all_of(run(single), [&](const auto& output) {
    const Array& theirs = wanted.at(output.first);
    const Array& ours = output.second;
    bool is_same = !ours.bytes.empty() && ours.size() * batch.inputs[0].shape[0] == theirs.size();
    for (std::int64_t i = 0, count = ours.size(); is_same && i < count; ++i)
      is_same = std::abs(ours.get(i) - theirs.get(i)) <= 1e-2 * (1 + std::abs(theirs.get(i)));
    return is_same;
  });
} catch (const OnnxRuntimeError&) {
  workers.reporter.check_cancelled();
  return false;
}

/// Carries what depends on the picture's size over to another size.
class Regridder {
 public:
  Regridder(const Graph& graph, const Preprocessing& from, const Preprocessing& to)
      : from_(from), to_(to) {
    for (const Node& node : graph.nodes) {
      Strides own;
      const Shape* shape = graph.shape(node.outputs[0]);
      if (node.is_any({"Conv", "ConvTranspose", "Resize", "MaxPool"}) && shape != nullptr &&
          is_map(*shape)) {
        own = {from.height / (*shape)[2]};
      } else if (!node.is_any(
                     {"TopK", "NonMaxSuppression", "NonZero", "GatherElements", "GatherND"})) {
        for (const std::string& input : node.inputs) {
          for (const std::int64_t stride : strides_[input]) {
            if (std::ranges::count(own, stride) == 0) own.push_back(stride);
          }
        }
      }
      for (const std::string& output : node.outputs) strides_[output] = own;
    }
  }

  [[nodiscard]] Shape change_shape(const Node& node, Shape shape) const {
    const Strides& strides = strides_.at(node.outputs[0]);
    if (strides.empty()) return shape;
    if (const std::optional<std::size_t> axis = find_rows(shape, strides)) {
      shape[*axis] = to_.height / strides[0];
      shape[*axis + 1] = to_.width / strides[0];
      return shape;
    }
    // The cells are one axis. Anchors may multiply it, and attention may cut it into areas.
    const std::int64_t cells = count_cells(from_, strides);
    auto exact = std::find(shape.rbegin(), shape.rend(), cells);
    if (exact == shape.rend() && shape.size() > 1 && shape[0] * shape[1] == cells)
      exact = shape.rend() - 2;
    std::int64_t& size = exact != shape.rend() ? *exact : *std::ranges::max_element(shape);
    if (count_elements(shape) % cells == 0) size = size * count_cells(to_, strides) / cells;
    return shape;
  }

  /// A constant with a number for each cell, such as its place or its stride, is linear in the
  /// cell's column and row on each grid.
  [[nodiscard]] std::optional<Array> change_constant(const Node& node, const Array& array) const {
    const Strides& strides = strides_.at(node.outputs[0]);
    if (strides.empty() || array.type != ElementType::kFloat32) return std::nullopt;
    const std::int64_t cells = count_cells(from_, strides);
    const std::optional<std::size_t> rows = find_rows(array.shape, strides);
    const auto first = rows ? array.shape.begin() + static_cast<std::ptrdiff_t>(*rows)
                            : std::ranges::find(array.shape, cells);
    if (first == array.shape.end()) return std::nullopt;
    const std::int64_t inner = count_elements({first + (rows ? 2 : 1), array.shape.end()});
    std::vector<float> values;
    for (std::int64_t start = 0; start < array.size();) {
      for (const std::int64_t stride : strides) {
        extend_grid(array.as<float>().subspan(start), stride, inner, values);
        start += count_cells(from_, {stride}) * inner;
      }
    }
    return float_array(change_shape(node, array.shape), values);
  }

 private:
  /// Of the grids whose cells a value holds, in their order.
  using Strides = std::vector<std::int64_t>;

  static std::int64_t count_cells(const Preprocessing& picture, const Strides& strides) {
    std::int64_t count = 0;
    for (const std::int64_t stride : strides)
      count += (picture.height / stride) * (picture.width / stride);
    return count;
  }

  [[nodiscard]] bool is_map(const Shape& shape) const {
    // A convolution that takes the mean of a box's bins gives one channel, of sides by cells.
    return shape.size() == 4 && shape[1] > 1 && shape[2] > 0 && from_.height % shape[2] == 0 &&
           from_.height / shape[2] * shape[3] == from_.width;
  }

  /// The last axis that, with the next, has the size of the one grid.
  [[nodiscard]] std::optional<std::size_t> find_rows(const Shape& shape,
                                                     const Strides& strides) const {
    for (std::size_t end = shape.size(); strides.size() == 1 && end >= 2; --end) {
      if (shape[end - 2] * strides[0] == from_.height && shape[end - 1] * strides[0] == from_.width)
        return end - 2;
    }
    return std::nullopt;
  }

  void extend_grid(std::span<const float> old, std::int64_t stride, std::int64_t inner,
                   std::vector<float>& values) const {
    const std::int64_t columns = from_.width / stride;
    const std::int64_t right = columns > 1 ? inner : 0;
    const std::int64_t below = from_.height > stride ? columns * inner : 0;
    for (std::int64_t y = 0; y < to_.height / stride; ++y) {
      for (std::int64_t x = 0; x < to_.width / stride; ++x) {
        for (std::int64_t i = 0; i < inner; ++i)
          values.push_back(old[i] + x * (old[i + right] - old[i]) + y * (old[i + below] - old[i]));
      }
    }
  }

  const Preprocessing& from_;
  const Preprocessing& to_;
  std::map<std::string, Strides> strides_;
};

std::optional<HeadProposal> find_cells(Graph graph, const Preprocessing& picture) {
  absorb_quantization(graph);
  HeadProposals proposals;
  propose_cells(graph, picture, families(), false, proposals);
  return proposals.heads.empty() ? std::nullopt : std::optional(proposals.heads.back());
}

std::optional<Preprocessing> find_picture_of_shape(const Graph& graph, const Shape& shape) {
  Graph sketch;
  sketch.inputs = graph.inputs;
  sketch.inputs[0].shape = shape;
  return graph.inputs.size() == 1 && shape.size() == 4 ? find_picture_input(sketch) : std::nullopt;
}

}  // namespace

std::optional<Graph> take_one_of_batch(const Graph& graph, const Workers& workers) {
  if (graph.inputs.empty() || graph.inputs[0].shape.empty()) return std::nullopt;
  Shape wanted = graph.inputs[0].shape;
  const std::int64_t batch = std::exchange(wanted[0], 1);
  if (batch < 2 || !find_picture_of_shape(graph, wanted)) return std::nullopt;
  const auto change_shape = [&](const Node& /*node*/, Shape shape) {
    if (!shape.empty() && shape[0] % batch == 0) shape[0] /= batch;
    return shape;
  };
  const auto change_constant = [&](const Node& node, const Array& array) -> std::optional<Array> {
    const Shape* result = graph.shape(node.outputs[0]);
    if (result == nullptr || array.bytes.empty() || array.shape.size() < 2 ||
        result->size() != array.shape.size() || array.shape[0] != batch)
      return std::nullopt;
    return Array({array.type, change_shape(node, array.shape), array.bytes.data()}, array.type);
  };
  std::optional<Graph> single = rewrite(graph, wanted, workers, change_shape, change_constant);
  return single && gives_the_first(graph, *single, workers) ? single : std::nullopt;
}

std::optional<Graph> resize_export(const Graph& graph, const Shape& wanted,
                                   const Workers& workers) {
  const std::optional<Preprocessing> to = find_picture_of_shape(graph, wanted);
  if (!to) return std::nullopt;
  if (graph.inputs[0].shape.size() == 4 && graph.inputs[0].shape[0] > 1) {
    std::optional<Graph> single = take_one_of_batch(graph, workers);
    if (!single || single->inputs[0].shape == wanted) return single;
    return resize_export(*single, wanted, workers);
  }
  const std::optional<Preprocessing> from = find_picture_input(graph);
  if (!from || from->channels_last != to->channels_last || from->channels() != to->channels())
    return std::nullopt;
  const std::optional<HeadProposal> before = find_cells(graph, *from);
  // A pool over a whole map would no longer cover it.
  const auto pools_all = [&](const Node& node) {
    const Shape* shape = node.is("AveragePool") ? graph.shape(node.outputs[0]) : nullptr;
    return shape != nullptr && shape->back() == 1;
  };
  if (!before || before->head.cells()->coding == CellHead::Coding::kPriors ||
      std::ranges::any_of(graph.nodes, pools_all))
    return std::nullopt;
  const auto stride = static_cast<int>(before->head.cells()->levels.back().stride.width);
  if (from->width % stride != 0 || from->height % stride != 0) return std::nullopt;
  if (to->width % stride != 0 || to->height % stride != 0) {
    throw Error(
        fmt::format(
            "--input-shape asks for {}×{} pixels, which the model's cells of {} do not divide",
            to->width, to->height, stride),
        fmt::format("Give a height of {} and a width of {}.", round_up(to->height, stride),
                    round_up(to->width, stride)));
  }
  const Regridder grids(graph, *from, *to);
  std::optional<Graph> resized =
      rewrite(graph, wanted, workers, std::bind_front(&Regridder::change_shape, &grids),
              std::bind_front(&Regridder::change_constant, &grids));
  const std::optional<HeadProposal> after = resized ? find_cells(*resized, *to) : std::nullopt;
  const bool is_alike =
      after && after->head.name == before->head.name && after->proof == before->proof;
  return is_alike ? resized : std::nullopt;
}

}  // namespace npu
