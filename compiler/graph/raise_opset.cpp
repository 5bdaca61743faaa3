#include "compiler/graph/export.h"

#include <algorithm>

#include "compiler/graph/expansion.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Upgrades one node across the opsets at which its operator changed in more than its types.
class OpsetRaiser {
 public:
  OpsetRaiser(const Graph& graph, int opset, const Node& node, onnx::GraphProto& target)
      : graph_(graph), opset_(opset), node_(node), out_(node, target) {}

  void write() {
    if (node_.domain.empty()) {
      raise_resize();
      move_attributes();
      change_defaults();
    }
    const bool flattens =
        crosses(13) && node_.is_any({"Softmax", "LogSoftmax", "Hardmax"}) && !ends_at_axis();
    if (flattens) {
      const std::string input = node_.inputs[0];
      node_.inputs[0] =
          out_.add("Flatten", {input}).set_integer("axis", node_.integer("axis", 1)).outputs[0];
      const std::string flat = out_.add(node_.set_integer("axis", 1)).outputs[0];
      out_.call("Reshape", {flat, out_.call("Shape", {input})});
    } else {
      out_.add(node_);
    }
    out_.finish();
  }

 private:
  [[nodiscard]] bool crosses(int version) const {
    return graph_.opset() < version && version <= opset_;
  }

  [[noreturn]] void refuse(const char* what) const {
    throw Error(
        fmt::format("the node \"{}\" {}, which opset {} no longer has", node_.name, what, opset_),
        "Export the model at a newer opset, or compile it without `npu quantize`.");
  }

  /// Whether a softmax's axis is the last. Before opset 13, it took all axes from that one on.
  bool ends_at_axis() {
    const Shape* shape = graph_.shape(node_.inputs[0]);
    const std::int64_t axis = node_.integer("axis", 1);
    node_.set_integer("axis", axis);
    return axis == -1 || (shape != nullptr && axis == std::ssize(*shape) - 1);
  }

  void set_input(std::size_t index, const std::string& value) {
    node_.inputs.resize(std::max(node_.inputs.size(), index + 1));
    node_.inputs[index] = value;
  }

  void move_integers(const char* key, std::size_t index) {
    if (node_.attribute(key) != nullptr) set_input(index, out_.integers(node_.integers(key)));
    node_.remove_attribute(key);
  }

  void move_number(const char* key, std::size_t index) {
    if (node_.attribute(key) == nullptr) return;
    std::string value = out_.number(node_.real(key, 0));
    const ElementType type = graph_.type(node_.inputs[0]).value_or(ElementType::kFloat32);
    if (type != ElementType::kFloat32)
      value = out_.add("Cast", {value}).set_integer("to", static_cast<int>(type)).outputs[0];
    set_input(index, value);
    node_.remove_attribute(key);
  }

  void raise_resize() {
    if (crosses(9) && node_.is("Upsample")) {
      set_input(
          1, out_.add("Constant", {}).set_reals("value_floats", node_.reals("scales")).outputs[0]);
      node_.remove_attribute("scales");
    }
    if (crosses(11) && node_.is_any({"Upsample", "Resize"})) {
      const Array* scales = graph_.constant(node_.inputs[1]);
      const bool shrinks = scales != nullptr && std::ranges::min(scales->as<float>()) < 1;
      node_.type = "Resize";
      node_.inputs = {node_.inputs[0], "", node_.inputs[1]};
      node_.set_text("coordinate_transformation_mode", "asymmetric")
          .set_text("nearest_mode", shrinks ? "ceil" : "floor");
      if (node_.text("mode", "") == "bilinear") node_.set_text("mode", "linear");
    }
    if (!crosses(13) || !node_.is("Resize")) return;
    if (node_.text("coordinate_transformation_mode", "") == "tf_half_pixel_for_nn")
      refuse("uses tf_half_pixel_for_nn");
    if (node_.has_input(3)) node_.inputs[2] = "";
  }

  void move_attributes() {
    if (crosses(10) && node_.is("Slice")) {
      move_integers("starts", 1);
      move_integers("ends", 2);
      move_integers("axes", 3);
    }
    if (crosses(10) && node_.is("TopK")) {
      set_input(1, out_.integers({node_.integer("k", 1)}));
      node_.remove_attribute("k");
    }
    if (crosses(11) && node_.is("Clip")) {
      move_number("min", 1);
      move_number("max", 2);
    }
    if (crosses(11) && node_.is("Pad")) {
      move_integers("pads", 1);
      move_number("value", 2);
    }
    if (crosses(12) && node_.is("Dropout")) move_number("ratio", 1);
    if (crosses(13) && node_.is_any({"Squeeze", "Unsqueeze", "ReduceSum"}))
      move_integers("axes", 1);
    if (crosses(13) && node_.is("Split")) move_integers("split", 1);
    if (crosses(18) && node_.type.starts_with("Reduce")) move_integers("axes", 1);
    if (crosses(20) && node_.is("DFT")) {
      set_input(
          2,
          out_.add("Constant", {}).set_integer("value_int", node_.integer("axis", 1)).outputs[0]);
      node_.remove_attribute("axis");
    }
  }

  void change_defaults() {
    if (crosses(9) && node_.is("Scan")) refuse("is a Scan with a batch axis");
    if (crosses(9) && node_.is("BatchNormalization")) {
      if (node_.integer("spatial", 1) != 1) refuse("has statistics for each pixel");
      node_.remove_attribute("spatial");
    }
    if (crosses(11) && node_.is("Scatter")) node_.type = "ScatterElements";
    if (crosses(16) && node_.is("RoiAlign"))
      node_.set_text("coordinate_transformation_mode", "output_half_pixel");
    if (crosses(18) && node_.is("Split") && !node_.has_input(1))
      node_.set_integer("num_outputs", std::ssize(node_.outputs));
    if (crosses(20) && node_.is("GridSample") && node_.text("mode", "").starts_with("bi")) {
      node_.set_text("mode", node_.text("mode", "").substr(2));
    }
    if (crosses(21) && node_.is("GroupNormalization")) refuse("has a gain for each group");
  }

  const Graph& graph_;
  int opset_;
  Node node_;
  Expansion out_;
};

}  // namespace

void raise_opset(const Graph& graph, int opset, onnx::GraphProto& body) {
  rewrite_nodes(body, [&](const onnx::NodeProto& proto, onnx::GraphProto& each) {
    const Node node(proto);
    const int first = each.node_size();
    OpsetRaiser(graph, opset, node, each).write();
    // Node names must be unique, so helper nodes get new ones, and the original keeps its own.
    for (int i = first; i < each.node_size(); ++i) {
      const bool is_own = each.node(i).op_type() == node.type ||
                          (i + 1 == each.node_size() && each.node(i).op_type() != "Reshape");
      if (!is_own) each.mutable_node(i)->set_name(each.node(i).output(0) + "/node");
    }
  });
}

}  // namespace npu
