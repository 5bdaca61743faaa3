// A layer's integers, as the constants and nodes of a QDQ model.
#include "compiler/quantize/qdq_model.h"

#include <algorithm>

#include "compiler/fuse/views.h"
#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

template <typename T>
Array to_typed_array(ElementType type, const Shape& shape, const std::vector<T>& values) {
  Array array(type, shape);
  for (std::size_t i = 0; i < values.size(); ++i)
    array.set(static_cast<std::int64_t>(i), values[i]);
  return array;
}

ElementType unsigned_type(const Tensor& tensor) {
  return tensor.bits == 8 ? ElementType::kUint8 : ElementType::kUint16;
}

class WeightWriter {
 public:
  WeightWriter(const Cluster& cluster, const LayerPlan& plan, const RoundedWeights& weights,
               const std::vector<float>& input_scales, Graph& graph)
      : node_(*cluster.core),
        plan_(plan),
        weights_(weights),
        input_scales_(input_scales),
        graph_(graph),
        kernel_(*graph.shape(node_.inputs[1])) {
    if (!cluster.affine.empty()) node_.outputs = cluster.affine.back()->outputs;
    const std::int64_t channels = plan.node_channels.empty()
                                      ? std::ssize(plan.bias)
                                      : std::ranges::max(plan.node_channels) + 1;
    layer_channels_.resize(channels);
    for (int i = 0; i < std::ssize(plan.bias); ++i)
      layer_channels_[plan.node_channels.empty() ? i : plan.node_channels[i]] = i;
  }

  void write() {
    node_.inputs.resize(3);
    node_.inputs[2] = bias();
    if (node_.is("BatchNormalization")) {
      node_.inputs[1] = dequantize_weights(kernel_, weights_.values, 0);
      for (const float value : {0.0F, 1.0F}) {
        node_.inputs.push_back(graph_.add_constant(
            wish("statistics"), float_array(kernel_, std::vector(kernel_[0], value))));
      }
      node_.set_real("epsilon", 0);
    } else if (node_.is("MatMul")) {
      node_.inputs[1] = unfold_scales(
          dequantize_weights(kernel_, reordered(weights_.values, {kernel_[1], kernel_[0]}, {1, 0}),
                             1),
          0);
      const Node sum(
          node_.name, "Add",
          {graph_.add_value(wish("product"), *graph_.shape(node_.outputs[0])), node_.inputs[2]},
          node_.outputs);
      node_.inputs.pop_back();
      node_.outputs = {sum.inputs[0]};
      graph_.nodes.insert(graph_.nodes.end(), {node_, sum});
      return;
    } else if (node_.is("Conv")) {
      const Order order = channels_last(kernel_.size());
      node_.inputs[1] = unfold_scales(
          dequantize_weights(
              kernel_, reordered(weights_.values, permuted(kernel_, order), inverse(order)), 0),
          1);
    } else {
      node_.inputs[1] = unfold_scales(transposed_weights(), 0);
    }
    graph_.nodes.push_back(node_);
  }

 private:
  [[nodiscard]] std::string wish(const std::string& role) const {
    return node_.outputs[0] + "/" + role;
  }

  Node& add(const std::string& type, const std::vector<std::string>& inputs,
            const std::string& role, const Shape& shape) {
    const std::string output = graph_.add_value(wish(role), shape);
    return graph_.nodes.emplace_back(output, type, inputs, std::vector{output});
  }

  /// Each channel's step is divided by `unit`.
  std::string dequantize_by_channel(const std::string& role, Array integers, double unit,
                                    int axis) {
    const Shape shape = integers.shape;
    const Shape channels = {std::ssize(layer_channels_)};
    const Array zeros(integers.type, channels);
    std::vector<float> steps;
    steps.reserve(layer_channels_.size());
    for (const int channel : layer_channels_)
      steps.push_back(static_cast<float>(weights_.steps[channel] / unit));
    return add("DequantizeLinear",
               {graph_.add_constant(wish(role + "_quantized"), std::move(integers)),
                graph_.add_constant(wish(role + "_scale"), float_array(channels, steps)),
                graph_.add_constant(wish(role + "_zero_point"), zeros)},
               role, shape)
        .set_integer("axis", axis)
        .outputs[0];
  }

  std::string dequantize_weights(const Shape& shape, const std::vector<std::int16_t>& values,
                                 int axis) {
    return dequantize_by_channel(
        "weights",
        to_typed_array(weights_.has_16_bits() ? ElementType::kInt16 : ElementType::kInt8, shape,
                       values),
        input_scales_[0], axis);
  }

  /// A wide layer's bias does not fit 32 bits, and so is written as floats.
  std::string bias() {
    std::vector<double> values;
    values.reserve(layer_channels_.size());
    for (const int channel : layer_channels_) {
      values.push_back(static_cast<double>(weights_.whole_bias(channel)) *
                       (weights_.has_16_bits() ? weights_.steps[channel] : 1));
    }
    const Shape shape = {std::ssize(values)};
    return weights_.has_16_bits()
               ? graph_.add_constant(wish("bias"),
                                     to_typed_array(ElementType::kFloat32, shape, values))
               : dequantize_by_channel("bias", to_typed_array(ElementType::kInt32, shape, values),
                                       1, 0);
  }

  /// The integers are for inputs that keep their own scales, so each input's real weights have
  /// another step.
  std::string unfold_scales(const std::string& value, int axis) {
    if (std::ranges::count(input_scales_, input_scales_[0]) == std::ssize(input_scales_))
      return value;
    std::vector<float> ratios;
    ratios.reserve(input_scales_.size());
    for (const float scale : input_scales_) ratios.push_back(input_scales_[0] / scale);
    Shape shape(kernel_.size(), 1);
    shape[axis] = std::ssize(ratios);
    return add("Mul",
               {value, graph_.add_constant(wish("input_ratios"), float_array(shape, ratios))},
               "joined_weights", kernel_)
        .outputs[0];
  }

  /// With groups, the output channels are no axis of the kernel, which is then put together last.
  std::string transposed_weights() {
    std::vector<std::int16_t> values(count_elements(kernel_));
    for (std::size_t i = 0; i < plan_.node_weights.size(); ++i) {
      if (plan_.node_weights[i] >= 0) values[plan_.node_weights[i]] = weights_.values[i];
    }
    const std::int64_t groups = node_.integer("group", 1);
    const std::int64_t inputs = kernel_[0] / groups;
    const std::int64_t taps = count_elements(kernel_) / kernel_[0] / kernel_[1];
    if (groups == 1)
      return dequantize_weights(kernel_, reordered(values, {kernel_[1], taps, inputs}, {2, 0, 1}),
                                1);
    const auto reshape = [&](const std::string& value, const Shape& shape) {
      return add("Reshape", {value, graph_.add_constant(wish("shape"), integer_array(shape))},
                 "reshaped", shape)
          .outputs[0];
    };
    const std::string split =
        reshape(dequantize_weights({groups * kernel_[1], taps, inputs}, values, 0),
                {groups, kernel_[1], taps, inputs});
    const std::string turned =
        add("Transpose", {split}, "turned", {groups, inputs, kernel_[1], taps})
            .set_integers("perm", {0, 3, 1, 2})
            .outputs[0];
    return reshape(turned, kernel_);
  }

  Node node_;
  const LayerPlan& plan_;
  const RoundedWeights& weights_;
  const std::vector<float>& input_scales_;
  Graph& graph_;
  Shape kernel_;
  std::vector<int> layer_channels_;  ///< A channel of the layer for each channel of the node.
};

}  // namespace

void write_weighted_node(const Cluster& cluster, const LayerPlan& plan,
                         const RoundedWeights& weights, const std::vector<float>& input_scales,
                         Graph& graph) {
  WeightWriter(cluster, plan, weights, input_scales, graph).write();
}

std::vector<std::string> add_quantization_constants(const Tensor& tensor, Graph& graph) {
  return {graph.add_constant(tensor.name + "/scale", float_array({}, {tensor.scale})),
          graph.add_constant(
              tensor.name + "/zero_point",
              to_typed_array(unsigned_type(tensor), {}, std::vector{tensor.zero_point}))};
}

void write_quantized_constant(const Tensor& tensor, Graph& graph) {
  const std::shared_ptr<const Array> floats = graph.constants.extract(tensor.name).mapped();
  graph.values[tensor.name] = {ElementType::kFloat32, floats->shape};
  Array integers(unsigned_type(tensor), floats->shape);
  for (std::int64_t i = 0, count = integers.size(); i < count; ++i)
    integers.set(i, quantize(floats->get(i), tensor));
  std::vector<std::string> inputs = add_quantization_constants(tensor, graph);
  inputs.insert(inputs.begin(),
                graph.add_constant(tensor.name + "/quantized", std::move(integers)));
  graph.nodes.push_back(
      {tensor.name + "/DequantizeLinear", "DequantizeLinear", inputs, {tensor.name}});
}

}  // namespace npu
