#include "runtime/devices/cuda/plan/layers.h"

#include <algorithm>
#include <bit>

namespace npu::cuda {
namespace {

/// Each member goes through at least four values. The teams of `neighbours` items interleave, so
/// that neighbouring threads read neighbouring elements.
Teams teams_of(std::int64_t items, int length, int neighbours) {
  const auto power_of_two = [](int wanted, int most) {
    return std::bit_floor(static_cast<std::uint32_t>(std::clamp(wanted, 1, most)));
  };
  const std::uint32_t stride = power_of_two(neighbours, kWarpThreads / 2);
  return {static_cast<std::uint32_t>(items),
          power_of_two(length / 4, kBlockThreads / static_cast<int>(stride)), stride};
}

class LayerPlanner {
 public:
  using Steps = std::vector<Step>;

  LayerPlanner(Layout& layout, const Layer& layer)
      : layout_(layout),
        layer_(layer),
        input_(layer.inputs[0]),
        output_(layout.tensor(layer.output)) {}

  Steps operator()(const Convolution& convolution) {
    return plan_convolution(layout_, layer_, convolution);
  }

  Steps operator()(const MaxPool& pool) {
    const WindowArguments window = window_of(layout_, layer_, pool.rows, pool.columns);
    return {always({"max_pool", window, window.quads.count})};
  }

  Steps operator()(const Resample& resample) {
    const auto filter = [&](const Taps& taps) {
      return ResampleArguments::Filter{taps.count, layout_.store(taps.indices),
                                       layout_.store(taps.weights)};
    };
    const ResampleArguments arguments{window_of(layout_, layer_, {}, {}), filter(resample.rows),
                                      filter(resample.columns), resample.factor};
    return {always({"resample", arguments, arguments.window.quads.count})};
  }

  Steps operator()(const Reduce& reduce) {
    View input = input_;
    if (input.axes.size() == 2) input.axes.emplace_back();
    return in_teams("reduce", ReduceArguments{teams_of(count_elements(output_.shape),
                                                       input.axes[1].size, input.channels()),
                                              layout_.axes_of(input), output(), reduce});
  }

  Steps operator()(const Arithmetic& arithmetic) {
    return by_element("arithmetic", {.arithmetic = arithmetic});
  }

  Steps operator()(const Table& table) {
    return by_element("table", {.entries = layout_.store(table.entries)});
  }

  Steps operator()(const MatMul& product) {
    const auto down = divide_up<std::int64_t>(output_.shape[1], kProductSide);
    const auto right = divide_up<std::int64_t>(output_.shape[2], kProductSide);
    const std::int64_t tiles = output_.shape[0] * down * right;
    const ProductArguments arguments{layout_.axes_of(input_),
                                     layout_.axes_of(layer_.inputs[1]),
                                     output(),
                                     Divisor::of(down),
                                     Divisor::of(right),
                                     static_cast<std::uint32_t>(tiles),
                                     product.factor};
    const bool is_narrow = arguments.left.bits == 8 && arguments.right.bits == 8;
    return {
        always({is_narrow ? "narrow_product" : "wide_product", arguments, tiles * kWarpThreads})};
  }

  Steps operator()(const Softmax& softmax) {
    return in_teams("softmax", SoftmaxArguments{row_teams(), layout_.rows_of(input_), output(),
                                                layout_.store(softmax.coarse),
                                                layout_.store(softmax.fine), softmax.factor});
  }

  Steps operator()(const Normalization& layer) {
    return in_teams(
        "normalization",
        NormalizationArguments{row_teams(), layout_.rows_of(input_), output(), layer.by_row,
                               Divisor::of(std::ssize(layer.gain)), layout_.store(layer.gain),
                               layout_.store(layer.offset), layer.shift, layer.epsilon});
  }

  /// The device declines it.
  Steps operator()(const GridSample& /*sample*/) { return {}; }

  Steps operator()(const Gather& /*gather*/) { return by_element("gather", {}); }

  Steps operator()(const Rearrange& rearrange) {
    Steps steps;
    for (std::size_t i = 0; i < layer_.inputs.size(); ++i) {
      const View& piece = layer_.inputs[i];
      View place = dense_view(layer_.output, output_.shape);
      for (std::size_t axis = 0; axis < place.axes.size(); ++axis) {
        place.offset += place.axes[axis].at(rearrange.starts[i][axis]);
        place.axes[axis].size = piece.axes[axis].size;
      }
      const ElementArguments arguments{.quads = quads_of(piece.rows(), piece.channels()),
                                       .first = layout_.rows_of(piece),
                                       .output = layout_.rows_of(place),
                                       .arithmetic = {.factor = rearrange.factors[i]}};
      steps.push_back(always({"rearrange", arguments, arguments.quads.count}));
    }
    return steps;
  }

 private:
  Operand output() { return layout_.output_of(layer_); }

  [[nodiscard]] Teams row_teams() const { return teams_of(input_.rows(), input_.channels(), 1); }

  template <typename Arguments>
  static Steps in_teams(const char* kernel, const Arguments& arguments) {
    return {
        always({kernel, arguments, std::int64_t{arguments.teams.items} * arguments.teams.size})};
  }

  Steps by_element(const char* kernel, ElementArguments arguments) {
    arguments.quads = quads_of(output_.rows(), output_.shape.back());
    arguments.first = layout_.rows_of(input_);
    if (layer_.inputs.size() > 1) arguments.second = layout_.rows_of(layer_.inputs[1]);
    arguments.output = output();
    return {always({kernel, arguments, arguments.quads.count})};
  }

  Layout& layout_;
  const Layer& layer_;
  const View& input_;
  const Tensor& output_;
};

}  // namespace

std::vector<Step> plan_layer(Layout& layout, const Layer& layer) {
  layout.forget_temporaries();
  return std::visit(LayerPlanner(layout, layer), layer.operation);
}

}  // namespace npu::cuda
