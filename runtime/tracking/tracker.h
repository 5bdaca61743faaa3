#pragma once

#include <map>
#include <vector>

#include "runtime/detections/annotation.h"
#include "runtime/tracking/appearance.h"
#include "runtime/tracking/motion.h"

namespace npu {

/// How long an object that is not seen may still be the same one.
inline constexpr double kSecondsRemembered = 3;

struct TrackerOptions {
  /// Boxes that score above this, but not above the threshold, keep a track alive.
  float weak_score = 0.1F;
  float new_track_score = 0;   ///< A box that scores less starts no track.
  double least_overlap = 0.2;  ///< Of a strong box with where its track was expected.
  /// A track gets its identity with this many strong boxes, so that a flicker gets none.
  int hits = 3;
  double seconds_remembered = kSecondsRemembered;
};

/// Gives boxes identities that last, after ByteTrack: strong boxes are matched with the tracks
/// first, and weak ones with those that are left. Times are in seconds.
class Tracker {
 public:
  TrackerOptions options;

  /// Sets the track of each box whose object has been seen often enough. No track outlasts a
  /// pause in the updates. A box's embedding, or else its `colors`, help to tell objects apart.
  void update(std::vector<Annotation>& boxes, const std::vector<Detection>& weak, double time,
              const ColorReader& colors = {});

  /// The objects that are in sight or may come back: by identity, where each was first seen.
  [[nodiscard]] std::map<int, Box> list_origins() const;

  /// Where the objects of the last update's boxes should be by now.
  [[nodiscard]] std::vector<Annotation> predict(double time) const;

  /// Moves the boxes of the last update on to where they should be by now.
  void carry(std::vector<Annotation>& boxes, double time) const;

  /// Maps the tracks to a picture that has changed its size.
  void remap(const Mapping& mapping);

  /// Forgets all tracks. Their identities are not given again.
  void reset() { tracks_.clear(); }

 private:
  struct Track {
    Motion motion;
    Box origin;
    Annotation last{};
    int hits = 0;
    bool is_shown = true;  ///< Whether the last update had a strong box for it.
    Appearance colors{};
    Appearance embedding{};
  };

  /// What a strong box of the current update looks like.
  struct Look {
    Features colors;
    Features embedding;
    double clearness;  ///< The share of the box that no other covers.
  };

  void look_at(const std::vector<Annotation*>& boxes, const ColorReader& colors);
  /// From −1 to 1, and 0 where nothing tells.
  [[nodiscard]] double likeness(const Track& track, const Annotation& box) const;

  template <typename Gain>
  void match(std::vector<Track*>& tracks, std::vector<Annotation*>& boxes, bool are_strong,
             const Gain& gain);

  /// Gives the track its identity once it has been seen often enough.
  void confirm(Track& track, Annotation& box);

  void carry(const Track& track, Annotation& box, double time) const;

  std::vector<Track> tracks_;
  std::map<const Annotation*, Look> looks_;
  double time_ = 0;
  double step_ = 0;  ///< Seconds between the last two updates.
  bool has_updated_ = false;
  int last_identity_ = 0;
};

}  // namespace npu
