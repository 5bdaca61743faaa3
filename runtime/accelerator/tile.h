// A tile of a layer: the operands and parameters that it needs, and the time that it takes.
#pragma once

#include <algorithm>
#include <optional>

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// A layer's operands are its inputs, and then any residual.
int count_operands(const Layer& layer);
const View& operand_of(const Layer& layer, int operand);

/// A region must start and end at multiples of this many channels.
std::int64_t channel_unit(const Model& model, const Layer& layer);

Region whole_region(const Shape& shape);

/// The indices along an axis of the operand that the region needs. Padding lies outside the axis.
Interval input_range_along(const Model& model, const Layer& layer, int operand, int axis,
                           const Region& region);

/// The part of an operand that the region needs. Empty for a Rearrange's piece that lies outside
/// the region. A window that meets only padding still gets the nearest pixel.
std::optional<View> crop_operand(const Model& model, const Layer& layer, int operand,
                                 const Region& region);

View crop_output(const Model& model, const Layer& layer, const Region& region);

/// The channels of a region, as far as the layer's parameters depend on them.
Interval parameter_channels(const Layer& layer, const Region& region);

std::int64_t count_parameter_bytes(const Layer& layer, const Interval& channels);
void write_parameters(const Layer& layer, const Interval& channels, std::uint8_t* bytes);

/// The layer's operation, for these channels only, with its arrays taken from `bytes`.
Operation read_parameters(const Layer& layer, const Interval& channels, const std::uint8_t* bytes);

/// The cycles that computing a region takes, without the instruction's start-up.
struct Work {
  std::int64_t array = 0;
  std::int64_t vector = 0;  ///< For the array's layers, the time that their results take to leave.

  [[nodiscard]] std::int64_t cycles() const { return std::max(array, vector); }
};

Work count_work(const Target& target, const Model& model, const Layer& layer, const Shape& size);

/// The cycles for which a transfer occupies the bus.
std::int64_t count_bus_cycles(const Target& target, std::int64_t bytes);

/// The bytes that a transfer moves. 0 for a computation.
std::int64_t count_moved_bytes(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
