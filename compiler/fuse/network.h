// A model whose layers and addressing are settled, and whose numbers are still real.
#pragma once

#include <optional>
#include <vector>

#include "compiler/fuse/function.h"
#include "compiler/graph/graph.h"
#include "compiler/head/exact_tensor.h"
#include "runtime/format/model.h"

namespace npu {

/// Where a tensor's scale comes from.
struct TensorPlan {
  enum class Kind : std::uint8_t {
    kMeasured,  ///< From the range of the ONNX value that it is named after.
    kShared,    ///< From another tensor, whose integers it holds.
    kConstant,  ///< From its own values.
    kIndices,   ///< Indices, which are not scaled.
    kExact,     ///< Fixed point that is as good as float, for a head whose model runs on the host.
  };
  Kind kind = Kind::kMeasured;
  int source = 0;               ///< For Kind::kShared.
  std::vector<float> values{};  ///< For Kind::kConstant, in the order of memory.
  bool is_weight = false;       ///< A large constant, which has 8 bits if its layer does.
  bool holds_scores = false;    ///< Logits, whose values far below 0 need not be told apart.
  bool is_rectified = false;    ///< Saturation at 0 does the work of a Relu.
  bool needs_16_bits = false;   ///< As coordinates do, whatever the precision.
};

/// The real numbers that a layer is lowered from. Each kind of layer uses a few of these.
struct LayerPlan {
  /// A convolution's weights, in its kernel's order, and bias; a normalization's gains and offsets.
  std::vector<float> weights;
  std::vector<float> bias;
  std::optional<Function> function;    ///< A table's function, or a convolution's activation.
  std::vector<float> channel_gains{};  ///< After a convolution's function. Empty for none.
  std::optional<QdqWeightScales>
      stated{};  ///< A QDQ model's weight scales, by the layer's channel.
  /// For a transposed convolution: the node's output channel for each of the layer's, and for each
  /// weight its index among the node's, by output channel first, or -1 where it is a filler.
  std::vector<int> node_channels{};
  std::vector<int> node_weights{};
  double gain = 1;  ///< Of the result or, in a sum, of the first input.
  double second_gain = 1;
  double epsilon = 0;
  bool aligns_corners = false;  ///< Whether a grid's ±1 are the outer pixels' centres, or edges.
};

struct Network {
  Model model;  ///< Without scales, weights, factors or tables.
  std::vector<TensorPlan> tensors;
  std::vector<LayerPlan> layers;

  /// The tensor that sets this one's scale: itself, or the one that it shares a scale with.
  [[nodiscard]] int scale_owner(int tensor) const {
    return tensors[tensor].kind == TensorPlan::Kind::kShared ? tensors[tensor].source : tensor;
  }
};

}  // namespace npu
