#pragma once

#include <map>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/detections/event.h"

namespace npu {

/// Turns tracked boxes into events. An object is where the middle of its box's lower edge is.
/// Times are in seconds.
class EventDetector {
 public:
  struct Picture {
    int width;  ///< Upright, as the boxes are.
    int height;
    double time;
    /// The tracks that may come back, each with its first box, from before it had its identity.
    /// Without these, one that is not seen for a while has gone.
    std::optional<std::map<int, Box>> remembered{};
  };

  /// How long an object must stay in a zone for a dwell event. 0 gives none.
  double dwell = 0;

  /// In fractions of the picture. One that has the name of an earlier one keeps its counts.
  void set_boundaries(std::vector<Boundary> boundaries);
  [[nodiscard]] const std::vector<Boundary>& boundaries() const { return boundaries_; }

  /// Also gives each box its zones.
  std::vector<VideoEvent> update(const std::vector<Annotation*>& boxes, const Picture& picture);

 private:
  /// Which side of a boundary an object counts as being on. A box that trembles on the boundary
  /// does not change it.
  struct Side {
    double depth = 0;  ///< Where it was last seen, in margins. Left and inside are positive.
    bool is_positive = false;
    bool is_firm = false;  ///< Whether it has been beyond the margin since it came to this side.
    double since = 0;
    std::optional<double> across_since{};
    bool has_dwelt = false;

    /// Returns whether the side has changed.
    bool settle(double time);
  };

  struct Object {
    std::string label;
    Point place;  ///< In fractions.
    double first_seen;
    double last_seen;
    std::map<std::string, Side> lines{};
    std::map<std::string, Side> zones{};
  };

  void move(Object& object, const Box& box, const Picture& picture);
  void settle(int track, Object& object, double time);
  void leave_zones(int track, Object& object, bool are_all_left);
  VideoEvent& add(VideoEvent::Type type, const std::string& name, int track, const Object& object);

  std::vector<Boundary> boundaries_;
  std::vector<Polygon> outlines_;  ///< The same in the picture's pixels.
  std::map<int, Object> objects_;
  std::vector<VideoEvent> events_;
};

}  // namespace npu
