// What a rule uses to turn a cluster into layers and views.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "compiler/fuse/cluster.h"
#include "compiler/fuse/network.h"
#include "compiler/fuse/views.h"

namespace npu {

/// A rule's reason why its cluster stays on the host.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require_for_device(bool condition, const char* reason) {
  if (!condition) throw Unsupported(reason);
}

/// Adds layers to the last segment of a network. On the device, a scalar has the shape [1].
class Builder {
 public:
  /// The graph and the network must outlive the builder.
  Builder(const Graph& source, Network& network) : graph(source), network_(network) {}

  /// Layers are named after this cluster from now on.
  void start(const Cluster& cluster) { node_names_ = cluster.node_names(); }

  /// Throws Unsupported unless the value is float32, of a fixed shape, and within the limits.
  [[nodiscard]] Shape shape(const std::string& name) const;
  /// A constant's values. Throws Unsupported unless they are constant, float32 and finite.
  [[nodiscard]] std::vector<float> floats(const std::string& name) const;
  /// Graph::integers(), which throws Unsupported for an input that is no constant.
  [[nodiscard]] Shape integers(const Node& node, const std::string& attribute,
                               std::size_t input) const;

  /// Where a value lies. A constant or a host value is first stored in the order `preferred`.
  Concatenation concatenation(const std::string& name, const Order& preferred = {});
  void define(const std::string& name, const Concatenation& concatenation);

  /// The value as one view, with its axes in `order` and then reshaped. It is copied if need be.
  View operand(const std::string& name, const Order& order, const Shape& shape);
  /// As operand(), with no gaps along the last axis.
  View contiguous_operand(const std::string& name, const Order& order, const Shape& shape);
  /// As contiguous_operand(), but as several views that are joined along the last axis.
  std::vector<View> joined_operands(const std::string& name, const Order& order,
                                    const Shape& shape);
  /// The value in a tensor of its own whose memory is in `order`. The view has the value's shape.
  View dense_copy(const std::string& name, const Order& order);
  /// A new tensor with the elements of `source`, which are those of the value `name`.
  int copy(const std::string& name, const Concatenation& source);
  /// The order in which the value's axes lie in memory.
  Order order_of(const std::string& name);

  /// Adds a constant tensor. `values` are row-major, and are stored with the axes in `order`.
  View constant(const std::string& name, const std::vector<float>& values, const Shape& shape,
                const Order& order);
  /// Uploads the host's integer value `source` as the float value `name`, quantized on the way.
  void convert(const std::string& source, const std::string& name);
  /// Uploads indices from the host, which pick among `rows` rows.
  View indices(const std::string& name, int rows);

  /// Adds a layer and its tensor, which holds the value `name` and has `shape` in memory. Returns
  /// the whole tensor. The rule then says where in it the value lies, with set_result().
  View add_layer(const std::string& name, const std::vector<View>& inputs, Operation operation,
                 const Shape& shape, LayerPlan plan = {});
  void set_result(const std::string& name, const View& view);
  /// The usual case: the tensor is the value with its axes in `order`. `shape` is the value's, or
  /// the same with some axes of size 1 more.
  void set_result(const std::string& name, int tensor, const Order& order, const Shape& shape);

  TensorPlan& plan(int tensor) { return network_.tensors[tensor]; }
  void hold_at_16_bits(int tensor) { plan(network_.scale_owner(tensor)).needs_16_bits = true; }
  /// Gives `tensor` the scale of `source`, whose integers it holds unchanged.
  void share_scale(int tensor, int source);

  const Graph& graph;

 private:
  int add_tensor(const std::string& name, const Shape& shape);
  [[nodiscard]] Order upload_order(const std::string& name, std::size_t rank,
                                   const Order& preferred) const;
  View upload(const std::string& name, const Shape& shape, const Order& order, int index_limit);
  void share_scale_if_one_source(int tensor, const std::vector<View>& views);

  Network& network_;
  std::vector<std::string> node_names_;
  std::map<std::string, Concatenation> values_;
  std::map<std::pair<std::string, Order>, View> copies_;
  std::map<std::string, int> requantized_;
};

}  // namespace npu
