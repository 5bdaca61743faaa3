#include "runtime/detections/box_index.h"

#include <algorithm>

#include "runtime/detections/suppression.h"

namespace npu {

BoxIndex::BoxIndex(const std::vector<Box>& boxes) {
  for (int i = 0; i < std::ssize(boxes); ++i) {
    if (!boxes[i].is_empty()) nodes_.push_back({boxes[i], i});
  }
  build(nodes_);
}

std::vector<int> BoxIndex::find(const Box& area) const {
  std::vector<int> found;
  search(nodes_, area, found);
  std::ranges::sort(found);
  return found;
}

void BoxIndex::build(std::span<Node> run) {
  if (run.empty()) return;
  Box bounds = run[0].box;
  for (const Node& node : run) bounds = unite(bounds, node.box);
  const std::size_t middle = run.size() / 2;
  const bool is_wide = bounds.width() > bounds.height();
  std::ranges::nth_element(run, run.begin() + std::ssize(run) / 2, {}, [&](const Node& node) {
    return is_wide ? node.box.left : node.box.top;
  });
  run[middle].bounds = bounds;
  build(run.first(middle));
  build(run.subspan(middle + 1));
}

void BoxIndex::search(std::span<const Node> run, const Box& area, std::vector<int>& found) {
  const std::size_t middle = run.size() / 2;
  if (run.empty() || intersect(run[middle].bounds, area).is_empty()) return;
  if (!intersect(run[middle].box, area).is_empty()) found.push_back(run[middle].index);
  search(run.first(middle), area, found);
  search(run.subspan(middle + 1), area, found);
}

}  // namespace npu
