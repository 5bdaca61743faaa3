#include <algorithm>

#include "compiler/graph/expansion.h"
#include "compiler/parse/proto_passes.h"

namespace npu {
namespace {

void expand_rms_normalization(const Node& node, Expansion& out) {
  const std::string& x = node.inputs[0];
  const std::int64_t axis = node.integer("axis", -1);
  const auto scalar = [&](const std::string& list) { return out.call("Squeeze", {list}); };
  const std::string first = scalar(out.integers({axis}));
  const std::string end =
      axis < 0 ? scalar(out.integers({0})) : out.call("Size", {out.call("Shape", {x})});
  const std::string axes = out.call("Range", {first, end, scalar(out.integers({1}))});
  const std::string mean = out.call("ReduceMean", {out.call("Mul", {x, x}), axes});
  const std::string root =
      out.call("Sqrt", {out.call("Add", {mean, out.number(node.real("epsilon", 1e-5F))})});
  out.call("Mul", {out.call("Div", {x, root}), node.inputs[1]});
}

/// What a mask adds to the logits: itself or, for one of booleans, 0 and minus infinity.
std::string mask_to_bias(const std::string& mask, Expansion& out) {
  const std::string two_as_mask = out.to_float(out.call("CastLike", {out.number(2), mask}));
  const std::string is_boolean = out.call("Equal", {two_as_mask, out.number(1)});
  const std::string values = out.to_float(mask);
  return out.call("Where", {is_boolean, out.call("Log", {values}), values});
}

void expand_attention(const Node& node, Expansion& out) {
  const bool is_flat = node.integer("q_num_heads", 0) > 0;
  const auto by_head = [&](const std::string& value, const char* heads) {
    if (!is_flat) return value;
    const std::string split =
        out.call("Reshape", {value, out.integers({0, 0, node.integer(heads, 1), -1})});
    return out.transposed(split, {0, 2, 1, 3});
  };
  const std::string query = by_head(node.inputs[0], "q_num_heads");
  const auto for_each_query_head = [&](const std::string& flat) {
    const std::string value = by_head(flat, "kv_num_heads");
    const std::string repeats = out.call("Div", {out.sizes(query, 1, 2), out.sizes(value, 1, 2)});
    const std::string ones = out.integers({1, 1});
    const std::string spread = out.call("Unsqueeze", {value, out.integers({2})});
    const std::string repeated = out.call("Expand", {spread, out.joined({ones, repeats, ones})});
    return out.call("Reshape",
                    {repeated, out.joined({out.sizes(query, 0, 2), out.sizes(value, 2, 4)})});
  };
  const std::string key = for_each_query_head(node.inputs[1]);
  const std::string scale =
      node.attribute("scale") != nullptr
          ? out.number(node.real("scale", 1))
          : out.call("Reciprocal", {out.call("Sqrt", {out.to_float(out.sizes(query, 3, 4))})});
  std::string logits =
      out.call("Mul", {out.call("MatMul", {query, out.transposed(key, {0, 1, 3, 2})}), scale});
  if (node.has_input(3)) logits = out.call("Add", {logits, mask_to_bias(node.inputs[3], out)});
  if (node.integer("is_causal", 0) != 0) {
    const std::string ones = out.call("Expand", {out.number(1), out.sizes(logits, 2, 4)});
    const std::string allowed = out.add("Trilu", {ones}).set_integer("upper", 0).outputs[0];
    logits = out.call("Add", {logits, out.call("Log", {allowed})});
  }
  const std::string weights = out.call("Softmax", {logits});
  const std::string result = out.call("MatMul", {weights, for_each_query_head(node.inputs[2])});
  if (is_flat)
    out.call("Reshape", {out.transposed(result, {0, 2, 1, 3}), out.integers({0, 0, -1})});
}

bool is_plain_attention(const Node& node) {
  const auto has_more = [](const std::vector<std::string>& names, std::ptrdiff_t count) {
    return std::ssize(names) > count && std::any_of(names.begin() + count, names.end(),
                                                    [](auto& name) { return !name.empty(); });
  };
  return node.inputs.size() >= 3 && !has_more(node.inputs, 4) && !has_more(node.outputs, 1) &&
         node.real("softcap", 0) == 0 && node.integer("left_window_size", -1) < 0 &&
         node.integer("right_window_size", -1) < 0;
}

/// Writes a newer operator in those of kOpset. Returns false where it has no expansion.
bool expand(const Node& node, Expansion& out) {
  if (node.inputs.empty() || node.outputs.empty()) return false;
  const std::string& x = node.inputs[0];
  if (node.is("Swish")) {
    const std::string sharpened = out.call("Mul", {x, out.number(node.real("alpha", 1))});
    out.call("Mul", {x, out.call("Sigmoid", {sharpened})});
  } else if (node.is("Expm1")) {
    out.call("Sub", {out.call("Exp", {x}), out.number(1)});
  } else if (node.is("Log1p")) {
    out.call("Log", {out.call("Add", {x, out.number(1)})});
  } else if (node.is("RMSNormalization") && node.inputs.size() == 2) {
    expand_rms_normalization(node, out);
  } else if (node.is("Attention") && is_plain_attention(node)) {
    expand_attention(node, out);
  } else {
    return false;
  }
  out.finish();
  return true;
}

/// Drops newer attributes that change nothing for the supported types, or that have the old value.
void drop_new_attributes(Node& node) {
  if (node.is_any({"Cast", "CastLike"})) node.remove_attribute("round_mode");
  if (node.is("QuantizeLinear")) node.remove_attribute("precision");
  if (node.is("DequantizeLinear")) node.remove_attribute("output_dtype");
  if (node.is("Range")) node.remove_attribute("stash_type");
  if (node.is("SpaceToDepth") && node.text("mode", "") == "DCR") node.remove_attribute("mode");
}

}  // namespace

void adapt_newer_opsets(onnx::GraphProto& graph, std::map<std::string, int>& opsets,
                        Blockers& blockers) {
  if (opsets.at("") <= kOpset) return;
  opsets[""] = kOpset;
  rewrite_nodes(graph, [&](const onnx::NodeProto& proto, onnx::GraphProto& each) {
    Node node(proto);
    if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
    Expansion expansion(node, each);
    if (expand(node, expansion)) return;
    if (node.is("Attention")) {
      blockers[node.name] =
          "with a cache, a window or a soft cap, it has no equivalent in opset 21";
    }
    drop_new_attributes(node);
    node.write(*each.add_node());
  });
}

}  // namespace npu
