#pragma once

#include <vector>

#include "compiler/quantize/sensitivity.h"

namespace npu {

/// Ever wider choices, from none to all. Each adds what removes the most loss for its time.
std::vector<Widths> order_raises(const Network& network, const Sensitivities& sensitivities,
                                 const std::set<int>& medium_layers);

}  // namespace npu
