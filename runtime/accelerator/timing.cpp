// How long instructions take, as docs/accelerator.md defines it.

#include <algorithm>
#include <cmath>

#include "runtime/accelerator/tile.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

/// The steps of the array for one tap and one set of pixels. Small groups lie side by side on its
/// diagonal.
std::int64_t count_channel_steps(const Target& target, std::int64_t groups, std::int64_t inputs,
                                 std::int64_t outputs) {
  const std::int64_t together =
      std::min(target.array_input_channels / inputs, target.array_output_channels / outputs);
  if (together > 0) return divide_up(groups, together);
  return groups * divide_up(inputs, target.array_input_channels) *
         divide_up(outputs, target.array_output_channels);
}

std::int64_t count_array_cycles(const Target& target, const Model& model, const Layer& layer,
                                const Shape& size) {
  const auto bytes = [&](const View& view) { return model.tensors[view.tensor].bits / 8; };
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution == nullptr) {
    return size[0] * divide_up(size[1], target.array_pixels) *
           count_channel_steps(target, 1, layer.inputs[0].channels(), size[2]) *
           bytes(layer.inputs[0]) * bytes(layer.inputs[1]);
  }
  const std::int64_t outputs = convolution->groups == 1 ? size[3] : channel_unit(model, layer);
  std::int64_t steps = 0;
  for (const View& input : layer.inputs) {
    steps += bytes(input) * count_channel_steps(target, size[3] / outputs,
                                                input.channels() / convolution->groups, outputs);
  }
  return divide_up(size[0] * size[1] * size[2], target.array_pixels) * convolution->rows.size *
         convolution->columns.size * steps * (is_wide(model, layer) ? 2 : 1);
}

/// How many elements the vector unit handles for each output element.
std::int64_t count_passes(const Layer& layer) {
  constexpr int kPassesOverRow = 3;
  constexpr int kPassesToDivide = 4;
  const Operation& operation = layer.operation;
  if (const auto* pool = std::get_if<MaxPool>(&operation))
    return std::int64_t{pool->rows.size} * pool->columns.size;
  if (const auto* resample = std::get_if<Resample>(&operation))
    return std::int64_t{resample->rows.count} * resample->columns.count;
  if (const auto* sample = std::get_if<GridSample>(&operation))
    return std::int64_t{1} << sample->steps.size();
  if (std::holds_alternative<Reduce>(operation)) return layer.inputs[0].axes[1].size;
  if (std::holds_alternative<Softmax>(operation) ||
      std::holds_alternative<Normalization>(operation))
    return kPassesOverRow;
  const auto* arithmetic = std::get_if<Arithmetic>(&operation);
  return arithmetic != nullptr && arithmetic->kind == Arithmetic::Kind::kDivide ? kPassesToDivide
                                                                                : 1;
}

}  // namespace

Work count_work(const Target& target, const Model& model, const Layer& layer, const Shape& size) {
  return {engine_of(layer) == Engine::kArray ? count_array_cycles(target, model, layer, size) : 0,
          divide_up(count_elements(size) * count_passes(layer), target.vector_elements)};
}

std::int64_t count_bus_cycles(const Target& target, std::int64_t bytes) {
  const double cycles = static_cast<double>(bytes) * static_cast<double>(target.clock_hz) /
                        static_cast<double>(target.dram_bytes_per_second);
  return static_cast<std::int64_t>(std::ceil(cycles));
}

std::int64_t count_moved_bytes(const Model& model, const Instruction& instruction) {
  const Layer& layer = model.layers[instruction.layer];
  if (instruction.opcode == Opcode::kCompute) return 0;
  if (instruction.opcode == Opcode::kLoadParameters)
    return count_parameter_bytes(layer, parameter_channels(layer, instruction.region));
  const int size = model.tensors[tensor_of(model, instruction)].bits / 8;
  if (instruction.opcode != Opcode::kLoadTile)
    return size * count_elements(instruction.region.size);
  const std::optional<View> view =
      crop_operand(model, layer, instruction.operand, instruction.region);
  return view ? size * count_elements(view->shape()) : 0;
}

}  // namespace npu::accelerator
