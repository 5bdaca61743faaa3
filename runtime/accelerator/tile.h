// What a layer reads for a region of its output.
#pragma once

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

}  // namespace npu::accelerator
