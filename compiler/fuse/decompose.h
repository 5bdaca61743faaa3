#pragma once

#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// Spells some operators with those that the device has. The new nodes keep the old one's name.
void decompose(Graph& graph);

/// The operators that decompose() spells out, and what they become.
struct Decomposition {
  std::vector<std::string_view> kinds;
  std::string_view becomes;
};
std::vector<Decomposition> decompositions();

}  // namespace npu
