#pragma once

#include <span>
#include <vector>

#include "runtime/detections/detection.h"

namespace npu {

/// Finds the boxes that touch an area without looking at most of the others. It is a bounding
/// volume hierarchy, so boxes of any mix of sizes suit it.
class BoxIndex {
 public:
  explicit BoxIndex(const std::vector<Box>& boxes);

  /// The indices, in rising order, of the boxes that touch the area.
  [[nodiscard]] std::vector<int> find(const Box& area) const;

 private:
  /// The middle one of a run of nodes is the root of that run.
  struct Node {
    Box box;
    int index;
    Box bounds{};  ///< Encloses all boxes of the run.
  };

  static void build(std::span<Node> run);
  static void search(std::span<const Node> run, const Box& area, std::vector<int>& found);

  std::vector<Node> nodes_;
};

}  // namespace npu
