// Phones and cameras store a picture turned, mirrored or squeezed, and say how to show it.
#pragma once

#include <vector>

#include "runtime/preprocess/frame.h"

namespace npu {

/// One of the eight ways to turn and mirror a picture: first the transposition, then the mirrors.
struct Orientation {
  bool transposes = false;
  bool mirrors_x = false;
  bool mirrors_y = false;

  [[nodiscard]] Orientation then(const Orientation& next) const;
  [[nodiscard]] Orientation inverse() const;
  /// Where a part of a picture of this size comes to lie.
  [[nodiscard]] Rectangle operator()(Rectangle part, int width, int height) const;
  /// The whole of a picture of this size once it is turned, with its corner at 0.
  [[nodiscard]] Rectangle turned(int width, int height) const {
    return (*this)({0, 0, width, height}, width, height);
  }
  /// Turns a row-major grid of this size.
  template <typename T>
  [[nodiscard]] std::vector<T> turned(const std::vector<T>& grid, int width, int height) const {
    const int row_length = turned(width, height).width;
    std::vector<T> result(grid.size());
    for (int i = 0; i < std::ssize(grid); ++i) {
      const Rectangle place = (*this)({i % width, i / width, 1, 1}, width, height);
      result[place.y * row_length + place.x] = grid[i];
    }
    return result;
  }

  bool operator==(const Orientation&) const = default;
};

/// How stored pixels become the upright picture, whose pixels are square. The side that was
/// squeezed is stretched, so that none shrinks, and then the picture is turned.
class Display {
 public:
  Display() = default;
  /// `pixel_aspect` is a stored pixel's width over its height. 0 stands for unknown.
  Display(const Orientation& orientation, double pixel_aspect);

  [[nodiscard]] const Orientation& orientation() const { return orientation_; }

  /// The upright picture of a stored one of this size, with its corner at 0.
  [[nodiscard]] Rectangle upright(int width, int height) const;
  /// The upright picture as a view of the stored frame's memory.
  [[nodiscard]] Frame upright(Frame stored) const;

  bool operator==(const Display&) const = default;

 private:
  Orientation orientation_;
  double stretch_x_ = 1;
  double stretch_y_ = 1;
};

}  // namespace npu
