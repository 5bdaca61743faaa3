#pragma once

#include <functional>
#include <vector>

#include "runtime/detections/polygon.h"
#include "runtime/format/head.h"

namespace npu {

/// Suppression keeps only this many of the best candidates, as the models' own evaluation does.
inline constexpr int kMaxCandidates = 30000;

Box intersect(const Box& a, const Box& b);
/// The smallest box that holds both.
Box unite(const Box& a, const Box& b);

/// Intersection over union. It is 0 for boxes without area.
float overlap(const Box& a, const Box& b);

/// Leaves each cell its best class, and of equal ones the first. A cell's candidates must follow
/// each other.
void keep_best_classes(std::vector<Candidate>& candidates);

/// Greedy suppression within each class. Equal scores go by cell, then by class. It reorders the
/// candidates, and asks for the boxes of only those that it reaches. Where there is a
/// `polygon_of`, the polygons' overlap counts in place of the boxes'.
void suppress(std::vector<Candidate>& candidates, const std::function<Box(int cell)>& box_of,
              const Thresholds& thresholds, std::vector<Detection>& kept,
              const std::function<Polygon(int cell)>& polygon_of = {});

}  // namespace npu
