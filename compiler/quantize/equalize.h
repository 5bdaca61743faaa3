// Evens out the ranges of a tensor's channels, so that its one scale suits them all.
#pragma once

#include <set>

#include "compiler/data/samples.h"
#include "compiler/fuse/network.h"

namespace npu {

/// Multiplies channels between two convolutions by gains, and divides the weights that read them
/// by the same. A gain goes into the first layer's weights where its function allows that, and else
/// after the function. The tensors in `kept` stay as they are.
void equalize(const Graph& graph, Network& network, const std::set<int>& kept,
              const std::vector<Sample>& samples, const Workers& workers);

}  // namespace npu
