#include <algorithm>
#include <cmath>

#include "compiler/fuse/rules/rules.h"
#include "runtime/format/validate.h"

namespace npu {
namespace {

/// Reshapes as a view if possible, else through a copy. A shuffle of channels keeps them last.
Concatenation reshaped_value(Builder& builder, const std::string& name, const Shape& shape) {
  if (const std::optional<Concatenation> data = reshaped(builder.concatenation(name), shape))
    return *data;
  const Order order =
      order_for_reshaping(builder.shape(name), shape, builder.order_of(name).back());
  return whole(reshaped(builder.dense_copy(name, order), shape).value());
}

void build_reshape(Builder& builder, const Cluster& cluster) {
  const Shape shape = builder.shape(cluster.output());
  builder.define(cluster.output(), reshaped_value(builder, cluster.core->inputs[0], shape));
}

void build_transpose(Builder& builder, const Cluster& cluster) {
  const Concatenation data = builder.concatenation(cluster.core->inputs[0]);
  const std::int64_t rank = std::ssize(data.shape);
  const Shape order = cluster.core->integers("perm", index_range(rank - 1, rank, -1));
  builder.define(cluster.output(), permuted(data, Order(order.begin(), order.end())));
}

void build_concat(Builder& builder, const Cluster& cluster) {
  const std::size_t rank = builder.shape(cluster.output()).size();
  std::vector<Concatenation> parts;
  for (const std::string& name : cluster.core->inputs) {
    if (count_elements(*builder.graph.shape(name)) > 0)
      parts.push_back(builder.concatenation(name));
  }
  builder.define(cluster.output(),
                 concatenated(parts, positive_axis(cluster.core->integer("axis", 1), rank)));
}

void build_split(Builder& builder, const Cluster& cluster) {
  const Concatenation data = builder.concatenation(cluster.core->inputs[0]);
  const int axis = positive_axis(cluster.core->integer("axis", 0), data.shape.size());
  std::int64_t first = 0;
  for (const std::string& output : cluster.core->outputs) {
    const std::int64_t count = builder.shape(output)[axis];
    builder.define(output, selected(data, axis, index_range(first, count)));
    first += count;
  }
}

/// The `ends` are not read, since the output's shape tells where each axis ends.
void build_slice(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape shape = builder.shape(cluster.output());
  Concatenation data = builder.concatenation(node.inputs[0]);
  const Shape starts = builder.integers(node, "starts", 1);
  const Shape axes = builder.integers(node, "axes", 3);
  const Shape steps = builder.integers(node, "steps", 4);
  for (std::int64_t i = 0; i < std::ssize(starts); ++i) {
    const int axis = positive_axis(axes.empty() ? i : axes[i], shape.size());
    const std::int64_t size = data.shape[axis];
    const std::int64_t first =
        std::clamp<std::int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size - 1);
    data = selected(data, axis, index_range(first, shape[axis], steps.empty() ? 1 : steps[i]));
  }
  builder.define(cluster.output(), data);
}

/// For Expand, which repeats axes of size 1, and Tile, which repeats any.
void build_repeat(Builder& builder, const Cluster& cluster) {
  const Shape shape = builder.shape(cluster.output());
  Shape padded = builder.shape(cluster.core->inputs[0]);
  padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  Concatenation data = reshaped_value(builder, cluster.core->inputs[0], padded);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Shape indices = index_range(0, shape[axis]);
    for (std::int64_t& index : indices) index %= padded[axis];
    data = selected(data, axis, indices);
  }
  builder.define(cluster.output(), data);
}

void build_embedding(Builder& builder, const Cluster& cluster, int axis) {
  const Node& node = *cluster.core;
  const Shape table = builder.shape(node.inputs[0]);
  const Shape shape = builder.shape(cluster.output());
  require_for_device(axis == 0, "it picks along an inner axis by indices that are computed");
  const View rows = builder.operand(node.inputs[0], identity_order(table.size()),
                                    {table[0], count_elements(table) / table[0]});
  builder.plan(rows.tensor).is_weight = true;
  const View indices = builder.indices(node.inputs[1], rows.axes[0].size);
  const int tensor = builder
                         .add_layer(cluster.output(), {indices, rows}, Gather{},
                                    {indices.channels(), rows.channels()})
                         .tensor;
  builder.share_scale(tensor, rows.tensor);
  builder.set_result(cluster.output(), dense_view(tensor, shape));
}

void build_gather(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape input = builder.shape(node.inputs[0]);
  const Shape shape = builder.shape(cluster.output());
  const int axis = positive_axis(node.integer("axis", 0), input.size());
  if (builder.graph.constant(node.inputs[1]) == nullptr) {
    build_embedding(builder, cluster, axis);
    return;
  }
  Shape indices = builder.integers(node, "indices", 1);
  for (std::int64_t& index : indices) index = positive_axis(index, input[axis]);
  // Picking from several pieces could make a piece of every index.
  const bool is_scattered =
      builder.concatenation(node.inputs[0]).pieces.size() * indices.size() > kMaxPieces;
  const Order order = identity_order(input.size());
  const Concatenation picked =
      selected(is_scattered ? whole(builder.operand(node.inputs[0], order, input))
                            : builder.concatenation(node.inputs[0]),
               axis, indices);
  if (const std::optional<Concatenation> data = reshaped(picked, shape)) {
    builder.define(cluster.output(), *data);
  } else {
    builder.set_result(cluster.output(), dense_view(builder.copy(cluster.output(), picked), shape));
  }
}

std::int64_t padded_source(const std::string& mode, std::int64_t index, std::int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<std::int64_t>(index, 0, size - 1);
  const std::int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const std::int64_t folded = (index % period + period) % period;
  return folded < size ? folded : period - folded;
}

void build_pad(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const std::size_t rank = builder.shape(cluster.output()).size();
  const std::string mode = node.text("mode", "constant");
  const Shape pads = builder.integers(node, "pads", 1);
  const Shape axes = builder.integers(node, "axes", 3);
  std::vector<float> value =
      node.has_input(2) ? builder.floats(node.inputs[2]) : std::vector{node.real("value", 0)};
  value.resize(1);
  require_for_device(std::abs(value[0]) < 1e4F, "it has a constant of 10,000 or more");
  Concatenation data = builder.concatenation(node.inputs[0], channels_last(rank));
  std::optional<View> filler;
  for (std::int64_t i = 0; i < std::ssize(pads) / 2; ++i) {
    const int axis = positive_axis(axes.empty() ? i : axes[i], rank);
    const std::int64_t before = pads[i];
    const std::int64_t after = pads[i + pads.size() / 2];
    const std::int64_t kept =
        data.shape[axis] + std::min<std::int64_t>(before, 0) + std::min<std::int64_t>(after, 0);
    require_for_device(kept > 0, "it crops all of its input away");
    data = selected(data, axis, index_range(std::max<std::int64_t>(-before, 0), kept));
    const auto margin = [&](std::int64_t first, std::int64_t count) {
      Shape indices = index_range(first, count);
      for (std::int64_t& index : indices) index = padded_source(mode, index, kept);
      return indices;
    };
    if (mode != "constant") {
      const std::int64_t added = std::max<std::int64_t>(before, 0);
      data = selected(data, axis, margin(-added, added + kept + std::max<std::int64_t>(after, 0)));
      continue;
    }
    std::vector<Concatenation> parts = {data};
    for (const bool is_before : {true, false}) {
      Shape shape = data.shape;
      shape[axis] = is_before ? before : after;
      if (shape[axis] <= 0) continue;
      if (!filler) filler = builder.constant(node.name, value, {1}, {0});
      parts.insert(is_before ? parts.begin() : parts.end(), whole(broadcast(*filler, shape)));
    }
    data = concatenated(parts, axis);
  }
  builder.define(cluster.output(), data);
}

void build_block_shuffle(Builder& builder, const Cluster& cluster) {
  const Node& node = *cluster.core;
  const Shape input = builder.shape(node.inputs[0]);
  const Shape shape = builder.shape(cluster.output());
  const std::int64_t block = node.integer("blocksize", 1);
  Shape split = {input[0], input[1], shape[2], block, shape[3], block};
  Order order = {0, 3, 5, 1, 2, 4};
  if (node.is("DepthToSpace")) {
    const bool depth_first = node.text("mode", "DCR") == "CRD";
    split = depth_first ? Shape{input[0], shape[1], block, block, input[2], input[3]}
                        : Shape{input[0], block, block, shape[1], input[2], input[3]};
    order = depth_first ? Order{0, 1, 4, 2, 5, 3} : Order{0, 3, 4, 1, 5, 2};
  }
  const View source = builder.operand(node.inputs[0], identity_order(4), split);
  const std::optional<View> view = reshaped(permuted(source, order), shape);
  if (!view) throw Unsupported("its output is longer than 2^17");
  builder.define(cluster.output(), whole(*view));
}

}  // namespace

std::vector<Rule> layout_rules() {
  return {{{"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}, "a view", "", build_reshape},
          {{"Transpose"}, "a view", "", build_transpose},
          {{"Concat"}, "a view of several tensors", "", build_concat},
          {{"Split"}, "views", "No empty part", build_split},
          {{"Slice"}, "a view", "Constant bounds and steps", build_slice},
          {{"Expand", "Tile"}, "a view", "", build_repeat},
          {{"Gather"},
           "a view for constant indices, else gather",
           "Indices that are computed pick along the first axis",
           build_gather},
          {{"Pad"}, "the padding of the convolution after it, or a view", "Every mode", build_pad},
          {{"DepthToSpace", "SpaceToDepth"}, "a view", "", build_block_shuffle}};
}

}  // namespace npu
