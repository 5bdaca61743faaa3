#include "runtime/accelerator/tile.h"

#include <algorithm>

namespace npu::accelerator {
namespace {

/// The visitor behind input_range_along(), with a case for each kind of layer.
struct InputRange {
  const Layer& layer;
  std::int64_t output_channels;
  int operand;
  int axis;
  const Region& region;

  [[nodiscard]] Interval same_as(int output_axis) const {
    return {region.start[output_axis], region.start[output_axis] + region.size[output_axis]};
  }
  [[nodiscard]] Interval all() const { return {0, operand_of(layer, operand).axes[axis].size}; }

  [[nodiscard]] Interval through(const Window& rows, const Window& columns) const {
    const Interval own = same_as(axis);
    if (axis != 1 && axis != 2) return own;
    const Window& window = axis == 1 ? rows : columns;
    return {own.first * window.stride - window.pad_before,
            (own.end - 1) * window.stride - window.pad_before + window.extent()};
  }

  Interval operator()(const Convolution& convolution) const {
    if (operand == std::ssize(layer.inputs)) return same_as(axis);
    if (axis < 3) return through(convolution.rows, convolution.columns);
    if (convolution.groups == 1) return all();
    const std::int64_t inputs = all().end / convolution.groups;
    const std::int64_t outputs = output_channels / convolution.groups;
    return {same_as(3).first / outputs * inputs, same_as(3).end / outputs * inputs};
  }

  Interval operator()(const MaxPool& pool) const { return through(pool.rows, pool.columns); }

  Interval operator()(const Resample& resample) const {
    const Interval own = same_as(axis);
    if (axis != 1 && axis != 2) return own;
    const Taps& taps = axis == 1 ? resample.rows : resample.columns;
    const auto [low, high] = std::minmax_element(taps.indices.begin() + own.first * taps.count,
                                                 taps.indices.begin() + own.end * taps.count);
    return {*low, *high + 1};
  }

  Interval operator()(const Reduce& /*reduce*/) const {
    return axis == 1 ? all() : same_as(axis / 2);
  }

  Interval operator()(const MatMul& /*product*/) const {
    return axis == 2 ? all() : same_as(axis == 0 ? 0 : 1 + operand);
  }

  Interval operator()(const Gather& /*gather*/) const {
    return operand == 1 && axis == 0 ? all() : same_as(axis);
  }

  Interval operator()(const GridSample& sample) const {
    if (operand == 1) return axis == 2 ? all() : same_as(axis);
    return axis == 0 ? same_as(0) : axis > std::ssize(sample.steps) ? same_as(2) : all();
  }

  Interval operator()(const Rearrange& rearrange) const {
    const std::int64_t start = rearrange.starts[operand][axis];
    return {same_as(axis).first - start, same_as(axis).end - start};
  }

  template <typename ElementByElement>
  Interval operator()(const ElementByElement& /*operation*/) const {
    return same_as(axis);
  }
};

void crop_axis(const View& source, int index, const Interval& kept, View& cropped) {
  const Axis& axis = source.axes[index];
  Axis& own = cropped.axes.emplace_back(Axis{static_cast<int>(kept.size()), axis.stride});
  if (axis.table.empty()) {
    cropped.offset += axis.at(kept.first);
  } else {
    own.table.assign(axis.table.begin() + kept.first, axis.table.begin() + kept.end);
  }
}

}  // namespace

int count_operands(const Layer& layer) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  return static_cast<int>(layer.inputs.size()) +
         (convolution != nullptr && convolution->residual ? 1 : 0);
}

const View& operand_of(const Layer& layer, int operand) {
  return operand < std::ssize(layer.inputs) ? layer.inputs[operand]
                                            : *std::get<Convolution>(layer.operation).residual;
}

std::int64_t channel_unit(const Model& model, const Layer& layer) {
  const std::int64_t channels = model.tensors[layer.output].shape.back();
  if (std::holds_alternative<Softmax>(layer.operation) ||
      std::holds_alternative<Normalization>(layer.operation))
    return channels;
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  return convolution != nullptr && convolution->groups > 1 ? channels / convolution->groups : 1;
}

Region whole_region(const Shape& shape) {
  return {Shape(shape.size()), shape};
}

Interval input_range_along(const Model& model, const Layer& layer, int operand, int axis,
                           const Region& region) {
  return std::visit(
      InputRange{layer, model.tensors[layer.output].shape.back(), operand, axis, region},
      layer.operation);
}

std::optional<View> crop_operand(const Model& model, const Layer& layer, int operand,
                                 const Region& region) {
  const View& source = operand_of(layer, operand);
  View cropped{source.tensor, source.offset, {}};
  for (int axis = 0; axis < std::ssize(source.axes); ++axis) {
    const Interval reach = input_range_along(model, layer, operand, axis, region);
    const std::int64_t size = source.axes[axis].size;
    if ((reach.end <= 0 || reach.first >= size) &&
        std::holds_alternative<Rearrange>(layer.operation))
      return std::nullopt;
    crop_axis(source, axis,
              {std::clamp<std::int64_t>(reach.first, 0, size - 1),
               std::clamp<std::int64_t>(reach.end, 1, size)},
              cropped);
  }
  return cropped;
}

View crop_output(const Model& model, const Layer& layer, const Region& region) {
  const View source = dense_view(layer.output, model.tensors[layer.output].shape);
  View cropped{layer.output, 0, {}};
  for (int axis = 0; axis < std::ssize(source.axes); ++axis)
    crop_axis(source, axis, {region.start[axis], region.start[axis] + region.size[axis]}, cropped);
  return cropped;
}

}  // namespace npu::accelerator
