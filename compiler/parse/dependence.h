// Which values are known when compiling, and which have at least a known shape.
#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/graph/graph.h"

namespace npu {

struct Dependence {
  std::set<std::string> constant;
  std::set<std::string> dynamic;  ///< Values whose shapes depend on the data.
};

/// `inferred` is what infer_types() gave. Whatever comes from `untried` counts as dynamic.
Dependence trace_dependence(const Graph& graph, const std::map<std::string, Port>& inferred,
                            const std::set<std::string>& untried);

}  // namespace npu
