#include "compiler/schedule/geometry.h"

#include <algorithm>

#include "runtime/accelerator/tile.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

constexpr std::int64_t kMostLines = 2048;
/// A group of parameters takes at most 1 / kGroupsInMemory of the on-chip memory.
constexpr std::int64_t kGroupsInMemory = 16;

TensorLines cut_into_lines(const Tensor& tensor) {
  TensorLines lines{.element_size = tensor.bits / 8, .all_elements = count_elements(tensor.shape)};
  const auto last = static_cast<int>(tensor.shape.size()) - 1;
  while (lines.axis < last && tensor.shape[lines.axis] == 1) ++lines.axis;
  const std::int64_t size = tensor.shape[lines.axis];
  lines.thickness = lines.axis == last ? size : divide_up(size, kMostLines);
  lines.count = static_cast<int>(divide_up(size, lines.thickness));
  lines.elements = lines.all_elements / size * lines.thickness;
  return lines;
}

OperandNeeds find_needs(const Geometry& geometry, int index, int operand) {
  const Layer& layer = geometry.model.layers[index];
  const int count = geometry.output_of(index).count;
  const int tensor = operand_of(layer, operand).tensor;
  const TensorLines& source = geometry.tensors[tensor];
  OperandNeeds needs{tensor, std::vector(count + 1, 0), std::vector(count + 1, source.count)};
  for (int line = 0; line < count; ++line) {
    needs.end[line + 1] = needs.end[line];
    const std::optional<View> view =
        crop_operand(geometry.model, layer, operand, geometry.region_of(index, {line, line + 1}));
    if (!view) continue;
    const Interval span = span_of(*view);
    needs.first[line] = static_cast<int>(span.first / source.elements);
    needs.end[line + 1] =
        std::max(needs.end[line], static_cast<int>(divide_up(span.end, source.elements)));
  }
  for (int line = count; line-- > 0;)
    needs.first[line] = std::min(needs.first[line], needs.first[line + 1]);
  return needs;
}

LayerNeeds describe_layer(const Geometry& geometry, int index) {
  const Layer& layer = geometry.model.layers[index];
  const Shape& shape = geometry.model.tensors[layer.output].shape;
  LayerNeeds needs{{},
                   count_work(geometry.target, geometry.model, layer, shape).cycles(),
                   count_parameter_bytes(layer, {0, shape.back()}),
                   shape.back()};
  for (int operand = 0; operand < count_operands(layer); ++operand)
    needs.operands.push_back(find_needs(geometry, index, operand));
  needs.streaming_bytes = needs.parameter_bytes;
  const std::int64_t groups =
      divide_up(needs.parameter_bytes * kGroupsInMemory, geometry.target.sram_bytes);
  if (groups < 3 || !std::holds_alternative<Convolution>(layer.operation)) return needs;
  // A group has no fewer channels than the array has lanes, or lanes would be idle.
  needs.group_channels = round_channels_down(
      geometry, index,
      std::min(std::max(shape.back() / groups, geometry.target.array_output_channels),
               shape.back()));
  if (needs.group_channels < shape.back())
    needs.streaming_bytes = 2 * count_parameter_bytes(layer, {0, needs.group_channels});
  return needs;
}

}  // namespace

Interval TensorLines::elements_of(const Interval& lines) const {
  return {std::min(lines.first * elements, all_elements),
          std::min(std::max(lines.end, lines.first) * elements, all_elements)};
}

Geometry::Geometry(const Model& source, const Target& chip) : model(source), target(chip) {
  for (const Tensor& tensor : model.tensors) tensors.push_back(cut_into_lines(tensor));
  for (const int tensor : leaving_tensors(model)) tensors[tensor].leaves = true;
  for (int i = 0; i < std::ssize(model.layers); ++i) {
    tensors[model.layers[i].output].writer = i;
    for (const int tensor : tensors_read(model.layers[i])) tensors[tensor].last_reader = i;
    layers.push_back(describe_layer(*this, i));
  }
}

Region Geometry::region_of(int layer, const Interval& lines) const {
  const TensorLines& output = output_of(layer);
  Region region = whole_region(model.tensors[model.layers[layer].output].shape);
  region.start[output.axis] = lines.first * output.thickness;
  region.size[output.axis] =
      std::min(lines.end * output.thickness, region.size[output.axis]) - region.start[output.axis];
  return region;
}

std::int64_t Geometry::transfer_cycles(std::int64_t bytes, std::int64_t transfers) const {
  return bytes == 0 ? 0
                    : count_bus_cycles(target, bytes) + transfers * target.transfer_start_cycles;
}

std::int64_t round_channels_down(const Geometry& geometry, int layer, std::int64_t channels) {
  const std::int64_t unit = channel_unit(geometry.model, geometry.model.layers[layer]);
  const std::int64_t lanes = geometry.target.array_output_channels;
  const std::int64_t step = channels >= lanes && lanes % unit == 0 ? lanes : unit;
  return std::max(channels / step * step, unit);
}

}  // namespace npu::accelerator
