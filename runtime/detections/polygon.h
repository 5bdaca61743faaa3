// Convex polygons: oriented boxes, and regions of text.
#pragma once

#include <vector>

#include "runtime/detections/detection.h"

namespace npu {

struct Point {
  float x = 0;
  float y = 0;
};

/// The corners, in order.
using Polygon = std::vector<Point>;

/// A rectangle whose width lies along the unit vector (`cosine`, `sine`).
struct OrientedBox {
  double x = 0;  ///< Of the centre.
  double y = 0;
  double width = 0;
  double height = 0;
  double cosine = 1;
  double sine = 0;

  /// Clockwise on the screen, from what would be the top left corner at an angle of 0.
  [[nodiscard]] Polygon corners() const;
};

/// The smallest upright box that holds the polygon, which must have a corner.
Box hull_of(const Polygon& polygon);

/// Intersection over union of two convex polygons.
float overlap(const Polygon& a, const Polygon& b);

/// The rectangle of least area around some points, of which there must be one. Its width is the
/// side that is nearer to level, and runs to the right.
OrientedBox enclose(std::vector<Point> points);

}  // namespace npu
