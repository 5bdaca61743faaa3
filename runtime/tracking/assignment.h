#pragma once

#include <vector>

namespace npu {

/// Pairs rows with columns so that the sum of their gains is the largest that it can be. Returns
/// each row's column, or −1. No pair has a gain of 0 or less.
std::vector<int> assign(const std::vector<std::vector<double>>& gains);

}  // namespace npu
