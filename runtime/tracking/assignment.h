#pragma once

#include <vector>

namespace npu {

/// A column that a row may be paired with.
struct Pairing {
  int column;
  double gain;
};

/// Pairs rows with columns so that the sum of their gains is the largest that it can be. Returns
/// each row's column, or −1. No pair has a gain of 0 or less.
std::vector<int> assign(const std::vector<std::vector<Pairing>>& rows, int columns);

}  // namespace npu
