#pragma once

#include <cstdint>

#include "runtime/arithmetic/memory.h"

namespace npu {

/// One row of a layer's output: what a reference kernel computes in one call.
struct Row {
  const Memory& memory;
  Scratch& scratch;
  const std::vector<View>& inputs;
  int output;
  const Shape& shape;  ///< Of the output.
  std::int64_t index;

  [[nodiscard]] int length() const { return static_cast<int>(shape.back()); }

  /// Loads this row of an input that has the output's shape.
  void load(int input, std::int32_t* values) const {
    memory.load(inputs[input], inputs[input].row_offset(index), values);
  }

  template <typename Value>
  void store(Value value) const {
    memory.store(output, index * length(), length(), value);
  }
};

/// The place of a row in a batch × height × width × channels tensor.
struct Pixel {
  int image;
  int y;
  int x;

  explicit Pixel(const Row& row)
      : image(static_cast<int>(row.index / row.shape[2] / row.shape[1])),
        y(static_cast<int>(row.index / row.shape[2] % row.shape[1])),
        x(static_cast<int>(row.index % row.shape[2])) {}

  /// Moves on to the next row's pixel.
  void advance(const Shape& shape) {
    if (++x < shape[2]) return;
    x = 0;
    if (++y < shape[1]) return;
    y = 0;
    ++image;
  }
};

inline bool has_pixel(const View& view, int y, int x) {
  return y >= 0 && y < view.axes[1].size && x >= 0 && x < view.axes[2].size;
}

inline std::int64_t pixel_offset(const View& view, int image, int y, int x) {
  return view.offset + view.axes[0].at(image) + view.axes[1].at(y) + view.axes[2].at(x);
}

}  // namespace npu
