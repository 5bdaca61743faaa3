// A detection with all that is known about it, in the pixels of a picture.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/detections/polygon.h"
#include "runtime/preprocess/orientation.h"

namespace npu {

struct Keypoint {
  float x = 0;
  float y = 0;
  float score = 0;
};

/// An instance mask: a coarse grid of logits, positive on the object, to interpolate at any size.
struct Mask {
  Box area;  ///< What the grid's cells cover.
  int width = 0;
  int height = 0;
  std::shared_ptr<const std::vector<float>> logits;
};

/// What a second model says of a box.
struct Attribute {
  int class_id = 0;
  float score = 0;
  std::string label;
};

/// A line of text that a model has read.
struct Text {
  std::string characters;
  float score = 0;
};

struct Annotation {
  Detection detection;  ///< A class or a score that is not known is −1.
  std::string label;
  std::optional<int> track{};
  std::vector<Keypoint> keypoints{};
  std::optional<Mask> mask{};
  std::vector<Attribute> attributes{};
  Polygon polygon{};  ///< Its hull is the box, before that is clipped.
  std::vector<float> embedding{};
  std::optional<Text> text{};
  int id = -1;  ///< Unique within a frame, once it is attached to one.
  int parent_id = -1;
  std::vector<std::string> zones{};  ///< The names of those that it is in.
};

/// From one picture's pixels to another's: first a scale, then a shift.
struct Mapping {
  double scale_x = 1;
  double scale_y = 1;
  double shift_x = 0;
  double shift_y = 0;

  static Mapping between(const Box& from, const Box& to);

  [[nodiscard]] Mapping then(const Mapping& next) const;
  [[nodiscard]] float x(double value) const {
    return static_cast<float>(value * scale_x + shift_x);
  }
  [[nodiscard]] float y(double value) const {
    return static_cast<float>(value * scale_y + shift_y);
  }
  [[nodiscard]] Box operator()(const Box& box) const {
    return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
  }
  void apply(Annotation& annotation) const;
};

Box to_box(const Rectangle& rectangle);

/// Moves each point as `move` does a box.
template <typename Points, typename Move>
void move_points(Points& points, const Move& move) {
  for (auto& point : points) {
    const Box moved = move(Box{point.x, point.y, point.x, point.y});
    point.x = moved.left;
    point.y = moved.top;
  }
}

/// From a stored picture's pixels to those of the upright one, or back.
class UprightMapping {
 public:
  /// Only the size of `stored` is used, not its position.
  UprightMapping(const Display& display, const Rectangle& stored);

  [[nodiscard]] const Rectangle& upright() const { return upright_; }
  /// An annotation must be inside its picture.
  void to_upright(Annotation& annotation) const;
  void to_stored(Annotation& annotation) const;
  [[nodiscard]] Box to_upright(const Box& box) const;
  [[nodiscard]] Box to_stored(const Box& box) const;

 private:
  Orientation orientation_;
  Rectangle stored_;
  Rectangle upright_;
};

/// Clips the box and the keypoints to a picture of this size. Returns whether any of the box is
/// left.
bool clip(Annotation& annotation, int width, int height);

/// A mask at full resolution, over the whole pixels of its box.
struct Bitmap {
  Rectangle area;
  std::vector<std::uint8_t> marks;  ///< 0 or 1, row by row.
};

/// The box must be inside the picture.
Bitmap rasterize(const Mask& mask, const Box& box);

}  // namespace npu
