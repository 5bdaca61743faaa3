#pragma once

#include <string>
#include <vector>

#include "compiler/fuse/cluster.h"

namespace npu {

/// Where and when a cluster runs.
struct Placement {
  std::string host_reason;  ///< Empty on the device.
  int segment = 0;

  [[nodiscard]] bool is_on_host() const { return !host_reason.empty(); }
};

/// Puts on the device all that it can run, except light work beside host nodes, which would only
/// lose precision on the device or add a trip to it.
std::vector<Placement> partition(const Graph& graph, const std::vector<Cluster>& clusters);

}  // namespace npu
