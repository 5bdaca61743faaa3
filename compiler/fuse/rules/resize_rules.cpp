#include <algorithm>
#include <cmath>

#include "compiler/fuse/rules/rules.h"
#include "compiler/graph/export.h"
#include "runtime/arithmetic/fixed_point.h"
#include "runtime/host/onnx_session.h"

namespace npu {
namespace {

constexpr std::int64_t kMaxResized = 8192;

/// Finds what a Resize does along one axis by having ONNX Runtime resize an identity matrix. Every
/// mode, rounding and coordinate rule then matches it by construction.
class AxisProbe {
 public:
  AxisProbe(const Builder& builder, const Node& node)
      : builder_(builder),
        node_(node),
        input_(builder.shape(node.inputs[0])),
        output_(builder.shape(node.outputs[0])),
        axes_(node.integers("axes", index_range(0, std::ssize(input_)))),
        has_region_(node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    require_for_device(node.text("keep_aspect_ratio_policy", "stretch") == "stretch",
                       "it keeps the aspect ratio");
    require_for_device(!has_region_ || node.real("extrapolation_value", 0) == 0,
                       "it extrapolates with a value other than 0");
    for (std::int64_t& axis : axes_) axis = positive_axis(axis, input_.size());
    const std::size_t scales = builder.graph.opset() >= 11 ? 2 : 1;
    scales_ = node.has_input(scales) ? builder.floats(node.inputs[scales]) : node.reals("scales");
    if (has_region_) region_ = builder.floats(node.inputs[1]);
  }

  [[nodiscard]] bool changes(int axis) const {
    const std::size_t i = place(axis);
    return i < axes_.size() &&
           (input_[axis] != output_[axis] || (!scales_.empty() && scales_[i] != 1) ||
            (has_region_ && (region_[i] != 0 || region_[i + axes_.size()] != 1)));
  }

  [[nodiscard]] Taps taps(int axis) const {
    const std::int64_t size = input_[axis];
    require_for_device(std::max(size, output_[axis]) <= kMaxResized, "it resizes beyond 8192");
    const std::vector<float> matrix = resize_identity(axis);
    std::vector<std::vector<std::pair<int, int>>> lists(output_[axis]);
    Taps taps{1};
    for (std::int64_t i = 0; i < output_[axis]; ++i) {
      double magnitude = 0;
      for (int source = 0; source < size; ++source) {
        const double weight = matrix[source * output_[axis] + i];
        magnitude += std::abs(weight);
        const auto fixed = static_cast<int>(std::lround(weight * (1 << kTapBits)));
        if (fixed != 0) lists[i].emplace_back(source, fixed);
      }
      require_for_device(magnitude < 1.99, "its interpolation overshoots too far");
      taps.count = std::max(taps.count, static_cast<int>(lists[i].size()));
    }
    for (auto& list : lists) {
      list.resize(taps.count);
      for (const auto& [source, weight] : list) {
        taps.indices.push_back(source);
        taps.weights.push_back(weight);
      }
    }
    return taps;
  }

 private:
  [[nodiscard]] std::size_t place(int axis) const {
    return std::ranges::find(axes_, axis) - axes_.begin();
  }

  /// The weight of each input index (row) in each output index (column) along the axis.
  [[nodiscard]] std::vector<float> resize_identity(int axis) const {
    const std::int64_t size = input_[axis];
    const std::size_t i = place(axis);
    Graph graph;
    graph.opsets = builder_.graph.opsets;
    graph.values["x"] = {ElementType::kFloat32, Shape{1, size, size, 1}};
    const auto floats = [&](const std::vector<float>& values) {
      return graph.add_constant("numbers", float_array({std::ssize(values)}, values));
    };
    Node node = node_;
    node.remove_attribute("axes");
    node.inputs = {"x"};
    node.outputs = {"y"};
    if (graph.opset() >= 11) {
      node.inputs.push_back(has_region_
                                ? floats({0, 0, region_[i], 0, 1, 1, region_[i + axes_.size()], 1})
                                : floats({}));
    }
    if (node.attribute("scales") != nullptr) {
      node.set_reals("scales", {1, 1, scales_[i], 1});
    } else if (!scales_.empty()) {
      node.inputs.push_back(floats({1, 1, scales_[i], 1}));
    } else {
      node.inputs.push_back(graph.opset() >= 13 ? "" : floats({}));
      node.inputs.push_back(
          graph.add_constant("sizes", integer_array({1, size, output_[axis], 1})));
    }
    graph.nodes = {node};
    Array identity(ElementType::kFloat32, {1, size, size, 1});
    for (std::int64_t k = 0; k < size; ++k) identity.set(k * (size + 1), 1);
    try {
      const Array result =
          OnnxSession(extract_onnx(graph, {"y"}, {"x"}), 1, false).run({{"x", identity}}).at("y");
      require_for_device(result.size() == size * output_[axis],
                         "its output has an unexpected shape");
      return to_floats(result);
    } catch (const OnnxRuntimeError&) {
      throw Unsupported("it cannot be taken one axis at a time");
    }
  }

  const Builder& builder_;
  const Node& node_;
  Shape input_;
  Shape output_;
  Shape axes_;
  bool has_region_;
  std::vector<float> scales_;  ///< Empty where sizes are given.
  std::vector<float> region_;
};

bool only_picks(const Taps& taps) {
  return taps.count == 1 &&
         std::ranges::count(taps.weights, 1 << kTapBits) == std::ssize(taps.weights);
}

void build_resize(Builder& builder, const Cluster& cluster) {
  const std::string& name = cluster.core->inputs[0];
  const Shape input = builder.shape(name);
  const Shape shape = builder.shape(cluster.output());
  const AxisProbe probe(builder, *cluster.core);
  std::map<int, Taps> resized;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (probe.changes(axis)) resized[axis] = probe.taps(axis);
  }
  Concatenation data = builder.concatenation(name, channels_last(shape.size()));
  if (std::ranges::all_of(resized, [](const auto& entry) { return only_picks(entry.second); })) {
    for (const auto& [axis, taps] : resized) {
      data = selected(data, axis, {taps.indices.begin(), taps.indices.end()});
    }
    builder.define(cluster.output(), data);
    return;
  }
  require_for_device(resized.size() <= 2, "it interpolates along more than two axes");
  // The resized axes go first, and all others count as channels.
  Order order = builder.order_of(name);
  std::erase_if(order, [&](int axis) { return resized.contains(axis); });
  for (auto next = order.begin(); const auto& [axis, taps] : resized)
    next = order.insert(next, axis) + 1;
  const auto as_grid = [&](const Shape& sizes) {
    const std::int64_t height = resized.size() == 2 ? sizes[order[0]] : 1;
    const std::int64_t width = sizes[resized.rbegin()->first];
    return Shape{1, height, width, count_elements(sizes) / height / width};
  };
  const Resample resample{
      resized.size() == 2 ? resized.begin()->second : Taps{1, {0}, {1 << kTapBits}},
      resized.rbegin()->second};
  const View view = builder.operand(name, order, as_grid(input));
  const int tensor = builder.add_layer(cluster.output(), {view}, resample, as_grid(shape)).tensor;
  builder.set_result(cluster.output(), tensor, order, shape);
}

void build_grid_sample(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape input = builder.shape(node.inputs[0]);
  const Shape grid = builder.shape(node.inputs[1]);
  const std::string padding = node.text("padding_mode", "zeros");
  require_for_device(input.size() == 4 || input.size() == 5,
                     "it has neither two nor three spatial axes");
  require_for_device(node.text("mode", "linear").ends_with("linear"),
                     "it does not interpolate linearly");
  require_for_device(padding != "reflection", "it reflects at the borders");
  const Order order = channels_last(input.size());
  const Shape points = {grid[0], count_between(grid, 1, std::ssize(grid) - 1), grid.back()};
  const View values = builder.contiguous_operand(node.inputs[0], order, permuted(input, order));
  const View coordinates = builder.operand(node.inputs[1], identity_order(grid.size()), points);
  builder.hold_at_16_bits(coordinates.tensor);
  const int tensor =
      builder
          .add_layer(cluster.output(), {values, coordinates}, GridSample{{}, padding == "border"},
                     {points[0], points[1], input[1]},
                     {.aligns_corners = node.integer("align_corners", 0) != 0})
          .tensor;
  builder.set_result(cluster.output(), tensor, order, builder.shape(cluster.output()));
}

}  // namespace

std::vector<Rule> resize_rules() {
  return {{{"Resize", "Upsample"},
           "a view for the nearest pixel, else resample",
           "Constant sizes up to 8192; interpolation along one or two axes",
           build_resize},
          {{"GridSample"},
           "grid sample",
           "Linear, along two or three axes, with zeros or the border outside. The grid has 16 "
           "bits at any precision",
           build_grid_sample}};
}

}  // namespace npu
