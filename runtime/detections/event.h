// What happens to tracked objects, and the lines and zones that it happens at.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "runtime/detections/polygon.h"

namespace npu {

struct VideoEvent {
  /// The last two are the camera's.
  enum class Type : std::uint8_t {
    kAppear,
    kDisappear,
    kEnter,
    kLeave,
    kDwell,
    kCross,
    kOffline,
    kOnline,
  };

  Type type;
  std::string name{};  ///< Of the line or the zone.
  std::optional<int> track{};
  std::string label{};
  const char* direction = nullptr;  ///< "left" or "right", for a crossing.
  std::optional<double> seconds{};
  std::string snapshot{};  ///< The path of its picture, if one is saved.

  [[nodiscard]] const char* type_name() const {
    return std::array{"appear", "disappear", "enter",   "leave",
                      "dwell",  "cross",     "offline", "online"}[static_cast<std::size_t>(type)];
  }
};

/// A line of two points, or the outline of a zone, with what has been counted at it.
struct Boundary {
  std::string name;
  Polygon points;
  std::int64_t left = 0;  ///< A line's crossings to that side.
  std::int64_t right = 0;
  int inside = 0;  ///< The objects in a zone.

  [[nodiscard]] bool is_line() const { return points.size() == 2; }
};

}  // namespace npu
