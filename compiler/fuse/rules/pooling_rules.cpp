#include <algorithm>

#include "compiler/fuse/rules/rules.h"
#include "compiler/fuse/rules/windows.h"
#include "runtime/arithmetic/fixed_point.h"
#include "runtime/format/validate.h"

namespace npu {
namespace {

/// Declared padding may count towards the divisor. What ceil_mode adds beyond it never does.
Taps average_taps(const Node& node, int axis, const Window& window, int input, int output) {
  const Shape pads = node.integers("pads");
  const int declared_after =
      node.text("auto_pad", "NOTSET").starts_with("SAME")
          ? window.pad_after
          : for_both_axes({pads.begin() + std::ssize(pads) / 2, pads.end()}, 0)[axis];
  const bool counts_padding = node.integer("count_include_pad", 0) != 0;
  Taps taps{window.size};
  for (int i = 0; i < output; ++i) {
    int count = 0;
    for (int tap = 0; tap < window.size; ++tap) {
      const int source = window.source(i, tap);
      if (counts_padding ? source < input + declared_after : source >= 0 && source < input) ++count;
    }
    for (int tap = 0; tap < window.size; ++tap) {
      const int source = window.source(i, tap);
      taps.indices.push_back(std::clamp(source, 0, input - 1));
      taps.weights.push_back(taps.indices.back() == source ? ((1 << kTapBits) + count / 2) / count
                                                           : 0);
    }
  }
  return taps;
}

void build_pool(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  require_for_device(node.outputs.size() == 1 || node.outputs[1].empty(), "it gives indices too");
  const Shape shape = builder.shape(cluster.output());
  const Shape input = as_nhwc(builder.shape(node.inputs[0]));
  const Shape output = as_nhwc(shape);
  const Order order = channels_last(shape.size());
  const std::array<Window, 2> windows =
      read_windows(node, node.integers("kernel_shape"), input, output);
  const View view = builder.contiguous_operand(node.inputs[0], order, input);
  const auto taps = [&](int axis) {
    return average_taps(node, axis, windows[axis], static_cast<int>(input[axis + 1]),
                        static_cast<int>(output[axis + 1]));
  };
  const Operation operation =
      node.is("MaxPool") ? Operation(MaxPool{windows[0], windows[1]}) : Resample{taps(0), taps(1)};
  const int tensor = builder.add_layer(cluster.output(), {view}, operation, output).tensor;
  if (node.is("MaxPool")) builder.share_scale(tensor, view.tensor);
  builder.set_result(cluster.output(), tensor, order, shape);
}

std::vector<bool> find_reduced_axes(const Builder& builder, const Node& node, std::size_t rank) {
  const Shape axes = node.type.starts_with("Global")
                         ? index_range(2, static_cast<std::int64_t>(rank) - 2)
                         : builder.integers(node, "axes", 1);
  std::vector<bool> reduced(rank, axes.empty() && node.integer("noop_with_empty_axes", 0) == 0);
  for (const std::int64_t axis : axes) reduced[positive_axis(axis, rank)] = true;
  return reduced;
}

/// The reduced axes come together where the last of them lies in memory.
void build_reduction(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const std::string& name = node.inputs[0];
  Shape shape = builder.shape(name);
  const std::vector<bool> reduced = find_reduced_axes(builder, node, shape.size());
  if (node.type.starts_with("Global")) builder.concatenation(name, channels_last(shape.size()));
  Order order = builder.order_of(name);
  const auto is_kept = [&](int axis) { return !reduced[axis]; };
  const auto inner = std::find_if_not(order.rbegin(), order.rend(), is_kept).base();
  const auto middle = std::stable_partition(order.begin(), inner, is_kept);
  const Shape sorted = permuted(shape, order);
  const std::int64_t outer_count = count_between(sorted, 0, middle - order.begin());
  const std::int64_t count = count_between(sorted, middle - order.begin(), inner - order.begin());
  const std::int64_t inner_count = count_elements(shape) / outer_count / count;
  require_for_device(count <= kMaxRun, "it reduces more than 2^24 values");
  const View input = builder.operand(
      name, order,
      inner_count == 1 ? Shape{outer_count, count} : Shape{outer_count, count, inner_count});

  Reduce reduce;
  if (node.is_any({"ReduceMax", "GlobalMaxPool"})) reduce.kind = Reduce::Kind::kMax;
  if (node.is("ReduceMin")) reduce.kind = Reduce::Kind::kMin;
  LayerPlan plan;
  if (node.is_any({"ReduceMean", "GlobalAveragePool"}))
    plan.gain = 1.0 / static_cast<double>(count);
  const int tensor =
      builder.add_layer(cluster.output(), {input}, reduce, {outer_count, inner_count}, plan).tensor;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (reduced[axis]) shape[axis] = 1;
  }
  builder.set_result(cluster.output(), tensor, order, shape);
}

}  // namespace

std::vector<Rule> pooling_rules() {
  return {
      {{"MaxPool"}, "max pool", "One or two spatial axes; no indices", build_pool},
      {{"AveragePool"}, "resample", "One or two spatial axes", build_pool},
      {{"GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"},
       "reduce",
       "Constant axes",
       build_reduction}};
}

}  // namespace npu
