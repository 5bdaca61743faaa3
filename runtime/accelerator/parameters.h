// A layer's arrays of numbers, as they lie in on-chip memory: one after the other.
#pragma once

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

/// The channels of a region, as far as the layer's parameters depend on them.
Interval parameter_channels(const Layer& layer, const Region& region);

std::int64_t count_parameter_bytes(const Layer& layer, const Interval& channels);
void write_parameters(const Layer& layer, const Interval& channels, std::uint8_t* bytes);

/// The layer's operation, for these channels only, with its arrays taken from `bytes`.
Operation read_parameters(const Layer& layer, const Interval& channels, const std::uint8_t* bytes);

}  // namespace npu::accelerator
