// The geometry of lines and zones.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/detections/event.h"

namespace npu {

/// Reads "NAME=X,Y,X,Y;NAME=…", whose numbers are fractions of the picture. An error says which
/// shape is wrong, and where.
std::vector<Boundary> parse_lines(std::string_view text);
std::vector<Boundary> parse_zones(std::string_view text);

/// Above 0 on the left of someone on the screen who walks from the line's first point to its
/// second. The line counts as endless.
double distance_to_left(const Polygon& line, const Point& point);

/// Whether a step from one side of the endless line to the other passes between its two points.
bool passes_between(const Polygon& line, const Point& from, const Point& to);

/// The distance to the zone's outline: above 0 inside it. Sides that run along the edge of the
/// `picture` do not count, since no object is seen to cross those.
double depth_in_zone(const Polygon& zone, const Point& point, const Box& picture);

}  // namespace npu
