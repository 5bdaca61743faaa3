// Made-up inputs, for when the user has given none.
#pragma once

#include "media/image.h"

namespace npu {

/// Overlapping patches of every size, with some noise: about the spectrum of a photograph.
Image synthetic_image(int width, int height, int seed);

/// Normally distributed floats, and integers below their input's index limit, or else 0.
NamedArrays synthetic_tensors(const std::vector<Port>& ports, int seed,
                              const std::map<std::string, std::int64_t>& index_limits = {});

}  // namespace npu
