#include <algorithm>

#include "compiler/graph/expansion.h"
#include "compiler/parse/proto_passes.h"
#include "runtime/format/limits.h"

namespace npu {
namespace {

/// The same pooling, with end padding so small that no window starts in it, and that no average
/// counts. Returns nothing without ceil_mode, or for invalid attributes, which are left for ONNX
/// Runtime to refuse.
std::optional<Node> with_tight_padding(Node node) {
  if (!node.is_any({"MaxPool", "AveragePool", "LpPool"}) || node.integer("ceil_mode", 0) == 0 ||
      node.text("auto_pad", "NOTSET").starts_with("SAME") || node.inputs.empty() ||
      node.outputs.empty())
    return std::nullopt;
  const Shape kernel = node.integers("kernel_shape");
  const std::size_t rank = kernel.size();
  const Shape strides = node.integers("strides", Shape(rank, 1));
  const Shape dilations = node.integers("dilations", Shape(rank, 1));
  const Shape pads = node.integers("pads", Shape(2 * rank, 0));
  const auto is_sound = [](const Shape& values, std::size_t count) {
    return values.size() == count && std::ranges::all_of(values, [](std::int64_t each) {
             return each >= 0 && each <= kMaxRun;
           });
  };
  if (rank == 0 || !is_sound(kernel, rank) || !is_sound(strides, rank) ||
      !is_sound(dilations, rank) || !is_sound(pads, 2 * rank))
    return std::nullopt;
  Shape rounding_up = pads;
  Shape rounding_down = pads;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = (kernel[axis] - 1) * dilations[axis] + 1;
    rounding_up[rank + axis] = std::min(pads[rank + axis], extent - strides[axis]);
    rounding_down[rank + axis] = rounding_up[rank + axis] + strides[axis] - 1;
  }
  node.remove_attribute("auto_pad");
  node.remove_attribute("count_include_pad");
  if (std::ranges::none_of(rounding_up, [](std::int64_t pad) { return pad < 0; }))
    return node.set_integers("pads", rounding_up);
  return node.set_integer("ceil_mode", 0).set_integers("pads", rounding_down);
}

/// Padding that counts towards the average cannot be made tighter. It becomes a part of the input,
/// which is then cut off after the last window that `tight` has.
void pad_and_cut(Node node, const Node& tight, onnx::GraphProto& graph) {
  if (node.name.empty()) node.name = node.outputs[0];
  Expansion out(node, graph);
  Shape pads = node.integers("pads");
  pads.insert(pads.begin() + std::ssize(pads) / 2, 2, 0);
  pads.insert(pads.begin(), 2, 0);
  const Shape kernel = node.integers("kernel_shape");
  Shape strides = node.integers("strides", Shape(kernel.size(), 1));
  Shape extents = node.integers("dilations", Shape(kernel.size(), 1));
  for (std::size_t axis = 0; axis < kernel.size(); ++axis)
    extents[axis] = (kernel[axis] - 1) * extents[axis] + 1;
  for (Shape* values : {&strides, &extents}) values->insert(values->begin(), 2, 1);
  const std::string sizes = out.call("Shape", {out.add(tight).outputs[0]});
  const std::string last_starts =
      out.call("Mul", {out.call("Sub", {sizes, out.integers({1})}), out.integers(strides)});
  const std::string padded = out.call("Pad", {node.inputs[0], out.integers(pads)});
  Node pooling = node;
  pooling.inputs = {out.call("Slice", {padded, out.integers(Shape(strides.size(), 0)),
                                       out.call("Add", {last_starts, out.integers(extents)})})};
  pooling.set_integer("count_include_pad", 0).remove_attribute("pads");
  out.add(pooling);
  out.finish();
}

}  // namespace

void drop_empty_pooling_windows(onnx::GraphProto& graph, int opset) {
  constexpr int kFirstWithListConstants = 12;
  rewrite_nodes(graph, [&](onnx::NodeProto& proto, onnx::GraphProto& each) {
    const std::optional<Node> tight =
        proto.op_type().ends_with("Pool") ? with_tight_padding(Node(proto)) : std::nullopt;
    const bool counts_padding = tight && Node(proto).integer("count_include_pad", 0) != 0 &&
                                std::ranges::max(Node(proto).integers("pads", {0})) > 0;
    if (!tight || (counts_padding && opset < kFirstWithListConstants)) {
      *each.add_node() = std::move(proto);
    } else if (counts_padding) {
      pad_and_cut(Node(proto), *tight, each);
    } else {
      tight->write(*each.add_node());
    }
  });
}

}  // namespace npu
