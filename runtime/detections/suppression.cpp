#include "runtime/detections/suppression.h"

#include <algorithm>
#include <tuple>

namespace npu {

Box intersect(const Box& a, const Box& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
          std::min(a.bottom, b.bottom)};
}

Box unite(const Box& a, const Box& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
          std::max(a.bottom, b.bottom)};
}

float overlap(const Box& a, const Box& b) {
  const Box both = intersect(a, b);
  if (both.is_empty()) return 0;
  const float shared = both.width() * both.height();
  return shared / (a.width() * a.height() + b.width() * b.height() - shared);
}

void keep_best_classes(std::vector<Candidate>& candidates) {
  std::size_t count = 0;
  for (const Candidate& candidate : candidates) {
    if (count == 0 || candidates[count - 1].cell != candidate.cell) {
      candidates[count++] = candidate;
    } else if (candidate.score > candidates[count - 1].score) {
      candidates[count - 1] = candidate;
    }
  }
  candidates.resize(count);
}

void suppress(std::vector<Candidate>& candidates, const std::function<Box(int cell)>& box_of,
              const Thresholds& thresholds, std::vector<Detection>& kept,
              const std::function<Polygon(int cell)>& polygon_of) {
  const auto is_better = [](const Candidate& a, const Candidate& b) {
    return std::tie(b.score, a.cell, a.class_id) < std::tie(a.score, b.cell, b.class_id);
  };
  if (std::ssize(candidates) > kMaxCandidates) {
    std::ranges::nth_element(candidates, candidates.begin() + kMaxCandidates, is_better);
    candidates.resize(kMaxCandidates);
  }
  std::ranges::sort(candidates, is_better);
  kept.clear();
  for (const Candidate& candidate : candidates) {
    if (std::ssize(kept) >= thresholds.max_detections) break;
    const Box box = box_of(candidate.cell);
    const auto hides = [&](const Detection& better) {
      if (better.class_id != candidate.class_id) return false;
      const float shared = overlap(better.box, box);
      return (polygon_of && shared > 0
                  ? overlap(polygon_of(better.cell), polygon_of(candidate.cell))
                  : shared) > thresholds.iou;
    };
    if (thresholds.iou >= 1 || std::ranges::none_of(kept, hides)) {
      kept.push_back({candidate.class_id, candidate.score, box, candidate.cell});
    }
  }
}

}  // namespace npu
