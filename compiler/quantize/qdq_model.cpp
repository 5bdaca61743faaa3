#include "compiler/quantize/qdq_model.h"

#include <algorithm>

#include "compiler/graph/export.h"

namespace npu {
namespace {

/// The first opset with a scale for each channel. 16-bit types came with kOpset.
constexpr int kNarrowQdqOpset = 13;

class QdqWriter {
 public:
  QdqWriter(const Graph& graph, const Graph& postprocessing, const Network& network,
            const Quantized& quantized)
      : network_(network),
        quantized_(quantized),
        tensors_(assign_scales(network, quantized.ranges, quantized.widths)),
        clusters_(find_clusters(graph)),
        out_(graph) {
    out_.nodes.clear();
    out_.outputs = postprocessing.outputs;
    out_.metadata = postprocessing.metadata;
    out_.metadata[kKeepsClippingKey] = "true";
    out_.constants.insert(postprocessing.constants.begin(), postprocessing.constants.end());
    out_.values.insert(postprocessing.values.begin(), postprocessing.values.end());
    index_tensors(graph);
    index_layers();
    for (const Port& input : graph.inputs) quantize_value(input.name);
    for (const Node& node : graph.nodes) write(node);
    for (const Node& node : postprocessing.nodes) write(node);
  }

  [[nodiscard]] std::string serialize() const {
    return export_onnx(out_, has_16_bits_ ? kOpset : kNarrowQdqOpset);
  }

 private:
  void index_tensors(const Graph& graph) {
    for (int i = 0; i < std::ssize(tensors_); ++i) {
      const Tensor& tensor = tensors_[i];
      const TensorPlan& plan = network_.tensors[i];
      if (plan.is_weight && out_.constant(tensor.name) != nullptr &&
          plan.kind == TensorPlan::Kind::kConstant) {
        write_quantized_constant(tensor, out_);
      } else if (plan.kind == TensorPlan::Kind::kMeasured ||
                 plan.kind == TensorPlan::Kind::kShared) {
        if (graph.constant(tensor.name) != nullptr || !graph.is_static_float(tensor.name)) continue;
        if (plan.kind == TensorPlan::Kind::kMeasured || !by_name_.contains(tensor.name))
          by_name_[tensor.name] = &tensor;
      } else {
        continue;
      }
      has_16_bits_ = has_16_bits_ || tensor.bits == 16;
    }
  }

  void index_layers() {
    std::map<std::string, const Cluster*> by_output;
    for (const Cluster& cluster : clusters_) by_output[cluster.output()] = &cluster;
    for (int i = 0; i < std::ssize(network_.layers); ++i) {
      const Layer& layer = network_.model.layers[i];
      if (!std::holds_alternative<Convolution>(layer.operation)) continue;
      const Cluster& cluster = *by_output.at(tensors_[layer.output].name);
      cores_[cluster.core] = {&cluster, i};
      folded_.insert(cluster.affine.begin(), cluster.affine.end());
      if (!network_.layers[i].channel_gains.empty()) gains_after_function_.insert(cluster.output());
    }
  }

  void write(const Node& node) {
    if (folded_.contains(&node)) return;
    const std::size_t first = out_.nodes.size();
    if (const auto core = cores_.find(&node); core != cores_.end()) {
      const auto [cluster, index] = core->second;
      const RoundedWeights weights = *final_weights(network_, quantized_, tensors_, index);
      has_16_bits_ = has_16_bits_ || weights.has_16_bits();
      write_weighted_node(*cluster, network_.layers[index], weights,
                          list_input_scales(network_.model.layers[index], tensors_, weights.kind),
                          out_);
    } else {
      out_.nodes.push_back(node);
    }
    for (std::size_t i = first; i < out_.nodes.size(); ++i) {
      for (std::string& input : out_.nodes[i].inputs) {
        if (dequantized_.contains(input)) input = dequantized_.at(input);
      }
    }
    const std::size_t writer = out_.nodes.size() - 1;
    for (const std::string& output : std::vector(out_.nodes.back().outputs))
      quantize_value(output, writer);
  }

  /// The value keeps its name before the pair, unless it is an output, which must be after it.
  void quantize_value(const std::string& name, std::optional<std::size_t> writer = std::nullopt) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return;
    const Tensor& tensor = *found->second;
    const Shape shape = *out_.shape(name);
    const auto rename = [&](const char* suffix) {
      return *std::ranges::find(out_.nodes[*writer].outputs, name) =
                 out_.add_value(name + suffix, shape);
    };
    const bool is_output = writer && std::ranges::count(out_.outputs, name, &Port::name) > 0;
    std::string source = is_output ? rename("/float") : name;
    if (!tensor.gains.empty())
      source = gains_after_function_.contains(name) ? multiply_by_gains(tensor, shape)
                                                    : rename("/equalized");

    std::vector<std::string> inputs = add_quantization_constants(tensor, out_);
    inputs.insert(inputs.begin(), source);
    const std::string integers = out_.add_value(name + "/quantized", shape);
    out_.values[integers].type = *out_.type(inputs[2]);
    out_.nodes.push_back({name + "/QuantizeLinear", "QuantizeLinear", inputs, {integers}});
    inputs[0] = integers;
    dequantized_[name] = is_output ? name : out_.add_value(name + "/dequantized", shape);
    out_.nodes.push_back(
        {name + "/DequantizeLinear", "DequantizeLinear", inputs, {dequantized_[name]}});
  }

  std::string multiply_by_gains(const Tensor& tensor, const Shape& shape) {
    const Cluster& cluster = *std::ranges::find(clusters_, tensor.name, &Cluster::output);
    Shape sizes(shape.size(), 1);
    sizes[channel_axis(out_, *cluster.core)] = std::ssize(tensor.gains);
    std::string result = out_.add_value(tensor.name + "/equalized", shape);
    out_.nodes.push_back(
        {result,
         "Mul",
         {tensor.name, out_.add_constant(tensor.name + "/gains", float_array(sizes, tensor.gains))},
         {result}});
    return result;
  }

  const Network& network_;
  const Quantized& quantized_;
  std::vector<Tensor> tensors_;
  std::vector<Cluster> clusters_;
  Graph out_;
  bool has_16_bits_ = false;
  std::map<std::string, const Tensor*> by_name_;
  std::map<const Node*, std::pair<const Cluster*, int>> cores_;  ///< With each one's layer.
  std::set<const Node*> folded_;
  std::set<std::string> gains_after_function_;
  std::map<std::string, std::string> dequantized_;
};

}  // namespace

std::string export_qdq_model(const Graph& graph, const Graph& postprocessing,
                             const Network& network, const Quantized& quantized) {
  return QdqWriter(graph, postprocessing, network, quantized).serialize();
}

}  // namespace npu
