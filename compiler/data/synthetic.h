// Made-up inputs, for when the user has given none.
#pragma once

#include "compiler/data/image.h"
#include "compiler/graph/graph.h"

namespace npu {

/// Overlapping patches of every size, with some noise: about the spectrum of a photograph.
Image synthetic_image(int width, int height, int seed);

/// Normal numbers for floats, and for integers valid rows of the table that they index.
NamedArrays synthetic_tensors(const Graph& graph, int seed);

}  // namespace npu
