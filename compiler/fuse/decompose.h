#pragma once

#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

class Decomposer;

/// Rewrites some operators as those that the device has. The new nodes keep the old one's name.
void decompose(Graph& graph);

/// A row of decompose()'s table, from which docs/operators.md is made too.
struct Decomposition {
  std::vector<std::string_view> kinds;
  std::string_view becomes;
  bool (*write)(Decomposer&);  ///< Returns false, and writes nothing, to keep the node as it is.
};
const std::vector<Decomposition>& decompositions();

}  // namespace npu
