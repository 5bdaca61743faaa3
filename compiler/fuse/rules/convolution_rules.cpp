#include <algorithm>
#include <utility>

#include "compiler/fuse/rules/affine.h"
#include "compiler/fuse/rules/rules.h"
#include "compiler/fuse/rules/windows.h"
#include "runtime/format/validate.h"

namespace npu {
namespace {

/// Folds the cluster's scaling and shifting into weights whose first axis is the output channel.
LayerPlan plan_convolution(const Builder& builder, const Cluster& cluster,
                           std::vector<float> weights, Affine affine) {
  for (const Node* node : cluster.affine) affine.append(builder, *node);
  const std::size_t depth = weights.size() / affine.gain.size();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = static_cast<float>(weights[i] * affine.gain[i / depth]);
  }
  LayerPlan plan{std::move(weights), {affine.offset.begin(), affine.offset.end()}};
  if (!cluster.function_input.empty()) {
    plan.function.emplace(builder.graph, cluster.function_input, cluster.function_output);
  }
  plan.channel_gains = cluster.channel_gains;
  if (plan.channel_gains.size() == 1)
    plan.channel_gains.resize(plan.bias.size(), plan.channel_gains[0]);
  const auto stated = builder.graph.weight_steps.find(cluster.core->inputs[1]);
  if (stated != builder.graph.weight_steps.end()) {
    std::vector<float>& steps = plan.stated.emplace(stated->second).steps;
    steps.resize(plan.bias.size(), steps[0]);
  }
  return plan;
}

/// `order` makes the values channels last; the shapes are those of the layer's input and output.
int add_convolution(Builder& builder, const Cluster& cluster, Convolution convolution,
                    LayerPlan plan, const Order& order, const Shape& input, const Shape& output) {
  require_for_device(input[3] * convolution.rows.size * convolution.columns.size <= kMaxRun,
                     "its window has more than 2^24 values");
  const std::string& source = cluster.nodes[0]->inputs[0];
  std::vector<View> inputs = convolution.groups == 1
                                 ? builder.joined_operands(source, order, input)
                                 : std::vector{builder.contiguous_operand(source, order, input)};
  // A window over uneven steps would have to be gathered for every pixel.
  const auto is_uneven = [&](const View& view) {
    return (convolution.rows.size > 1 && !view.axes[1].table.empty()) ||
           (convolution.columns.size > 1 && !view.axes[2].table.empty());
  };
  if (std::ranges::any_of(inputs, is_uneven)) {
    inputs = {dense_view(builder.dense_copy(source, order).tensor, input)};
  }
  if (!cluster.residual.empty()) {
    convolution.residual = builder.contiguous_operand(cluster.residual, order, output);
  }
  const int tensor =
      builder.add_layer(cluster.output(), inputs, std::move(convolution), output, std::move(plan))
          .tensor;
  builder.plan(tensor).is_rectified = cluster.is_rectified;
  return tensor;
}

void build_convolution(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(cluster.output());
  const Shape input = as_nhwc(builder.shape(cluster.nodes[0]->inputs[0]));
  const Shape output = as_nhwc(shape);
  const Shape kernel = builder.shape(node.inputs[1]);
  const Order order = channels_last(shape.size());
  std::array<int, 2> added{};
  if (cluster.padding != nullptr) {
    const Shape pads = builder.integers(*cluster.padding, "pads", 1);
    added = for_both_axes({pads.begin() + 2, pads.begin() + std::ssize(shape)}, 0);
  }
  const auto [rows, columns] =
      read_windows(node, {kernel.begin() + 2, kernel.end()}, input, output, added);
  Affine affine(output[3]);
  affine.add(builder, node, 2);
  const int tensor = add_convolution(
      builder, cluster, {rows, columns, static_cast<int>(node.integer("group", 1))},
      plan_convolution(builder, cluster, reordered(builder.floats(node.inputs[1]), kernel, order),
                       affine),
      order, input, output);
  builder.set_result(cluster.output(), tensor, order, shape);
}

/// Each position within a stride is a channel of an ordinary convolution, and a view interleaves
/// them. The channels go by group, row phase, column phase, and the group's own channel.
void build_transposed_convolution(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(cluster.output());
  const Shape input = as_nhwc(builder.shape(node.inputs[0]));
  const Shape output = as_nhwc(shape);
  const Shape kernel = as_nhwc(builder.shape(node.inputs[1]));
  const std::int64_t groups = node.integer("group", 1);
  const std::int64_t group_inputs = input[3] / groups;
  const std::int64_t group_outputs = kernel[3];
  const TransposedAxis rows(node, 0, kernel[1], input[1], output[1]);
  const TransposedAxis columns(node, 1, kernel[2], input[2], output[2]);
  Affine affine(output[3]);
  affine.add(builder, node, 2);
  LayerPlan plan = plan_convolution(
      builder, cluster,
      reordered(builder.floats(node.inputs[1]),
                {groups, group_inputs, group_outputs, kernel[1], kernel[2]}, {0, 2, 3, 4, 1}),
      affine);

  const Shape channels = {groups, rows.stride, columns.stride, group_outputs};
  const Shape taps = {rows.window.size, columns.window.size, group_inputs};
  require_for_device(
      count_elements({count_elements(channels), count_elements(taps)}) <= kMaxElements,
      "it has more than 2^28 weights");
  const std::vector<float> weights = std::exchange(plan.weights, {});
  const std::vector<float> bias = std::exchange(plan.bias, {});
  for (std::int64_t i = 0; i < count_elements(channels); ++i) {
    const std::int64_t phase = i / group_outputs % (channels[1] * channels[2]);
    const std::int64_t channel =
        i / count_between(channels, 1, 4) * group_outputs + i % group_outputs;
    plan.bias.push_back(bias[channel]);
    plan.node_channels.push_back(static_cast<int>(channel));
    for (std::int64_t tap = 0; tap < taps[0] * taps[1]; ++tap) {
      const std::int64_t y = rows.kernel_index(phase / channels[2], tap / taps[1]);
      const std::int64_t x = columns.kernel_index(phase % channels[2], tap % taps[1]);
      const std::int64_t first = ((channel * kernel[1] + y) * kernel[2] + x) * group_inputs;
      for (std::int64_t k = 0; k < group_inputs; ++k) {
        plan.weights.push_back(y < 0 || x < 0 ? 0 : weights[first + k]);
        plan.node_weights.push_back(y < 0 || x < 0 ? -1 : static_cast<int>(first + k));
      }
    }
  }
  const Shape grid = {input[0], rows.cells, columns.cells, count_elements(channels)};
  const int tensor =
      add_convolution(builder, cluster, {rows.window, columns.window, static_cast<int>(groups)},
                      std::move(plan), channels_last(shape.size()), input, grid);
  const View split = permuted(dense_view(tensor, {grid[0], grid[1], grid[2], groups, channels[1],
                                                  channels[2], group_outputs}),
                              {0, 3, 6, 1, 4, 2, 5});
  std::optional<View> view =
      reshaped(split, {grid[0], output[3], grid[1] * channels[1], grid[2] * channels[2]});
  if (view) {
    view = reshaped(selected(selected(*view, 2, index_range(rows.skipped, output[1])), 3,
                             index_range(columns.skipped, output[2])),
                    shape);
  }
  if (!view) throw Unsupported("its output is longer than 2^17");
  builder.set_result(cluster.output(), *view);
}

void build_batch_normalization(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(node.inputs[0]);
  require_for_device(
      shape.size() > 1 && node.outputs.size() == 1 && node.integer("training_mode", 0) == 0,
      "it is in training mode");
  Affine affine(shape[1]);
  affine.append(builder, node);
  const Order order = channels_last(shape.size());
  const Shape pixels = {shape[0], 1, count_between(shape, 2, std::ssize(shape)), shape[1]};
  const int tensor =
      add_convolution(builder, cluster, {{}, {}, static_cast<int>(shape[1])},
                      plan_convolution(builder, cluster, std::vector(shape[1], 1.0F), affine),
                      order, pixels, pixels);
  builder.set_result(cluster.output(), tensor, order, shape);
}

void build_linear_layer(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape input = builder.shape(node.inputs[0]);
  const Shape kernel = builder.shape(node.inputs[1]);
  const Shape shape = builder.shape(cluster.output());
  const std::int64_t rows = count_elements(input) / kernel[0];
  const int tensor = add_convolution(
      builder, cluster, {},
      plan_convolution(builder, cluster, reordered(builder.floats(node.inputs[1]), kernel, {1, 0}),
                       Affine(kernel[1])),
      identity_order(input.size()), {1, 1, rows, kernel[0]}, {1, 1, rows, kernel[1]});
  builder.set_result(cluster.output(), dense_view(tensor, shape));
}

void build_matrix_product(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Array* weights = builder.graph.constant(node.inputs[1]);
  if (weights != nullptr && weights->shape.size() == 2) {
    build_linear_layer(builder, cluster);
    return;
  }
  const Shape shape = builder.shape(cluster.output());
  const std::ptrdiff_t vectors = std::ranges::count_if(
      node.inputs, [&](const std::string& name) { return builder.shape(name).size() == 1; });
  const Shape batch(shape.begin(), shape.end() - (2 - vectors) - (vectors == 2 ? 1 : 0));
  // Takes either operand with the summed axis last: batch × rows × depth.
  const auto take = [&](const std::string& name, bool is_transposed) {
    Order order = identity_order(builder.shape(name).size());
    if (is_transposed && order.size() > 1) std::swap(order.back(), order[order.size() - 2]);
    Shape sizes = permuted(builder.shape(name), order);
    if (sizes.size() == 1) sizes.insert(sizes.begin(), 1);
    const View own = builder.contiguous_operand(name, order, sizes);
    if (builder.graph.constant(name) != nullptr) builder.plan(own.tensor).is_weight = true;
    Shape spread = batch;
    spread.insert(spread.end(), sizes.end() - 2, sizes.end());
    const auto view =
        reshaped(broadcast(own, spread), {count_elements(batch), *(sizes.end() - 2), sizes.back()});
    if (!view) throw Unsupported("its batch is too large to broadcast");
    return *view;
  };
  const View left = take(node.inputs[0], false);
  const View right = take(node.inputs[1], true);
  const View result = builder.add_layer(cluster.output(), {left, right}, MatMul{},
                                        {left.axes[0].size, left.axes[1].size, right.axes[1].size});
  builder.set_result(cluster.output(), dense_view(result.tensor, shape));
}

}  // namespace

std::vector<Rule> convolution_rules() {
  return {{{"Conv"},
           "convolution",
           "One or two spatial axes, and constant weights; any groups, strides and dilations",
           build_convolution},
          {{"ConvTranspose"}, "convolution and a view", "As Conv", build_transposed_convolution},
          {{"BatchNormalization"},
           "part of the convolution before it, or a depthwise one",
           "Constant statistics",
           build_batch_normalization},
          {{"MatMul"}, "convolution for a constant matrix, else matmul", "", build_matrix_product}};
}

}  // namespace npu
