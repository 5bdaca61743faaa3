// The arithmetic of YOLO heads. It is constexpr, so that a GPU runs the same code.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/arithmetic/real.h"
#include "runtime/detections/detection.h"
#include "runtime/format/model.h"

namespace npu {

using BoxNumbers = std::array<double, 4>;

template <typename T>
constexpr T largest_of(const T* values, int count) {
  T largest = 0;
  for (int i = 0; i < count; ++i) largest = std::max(largest, values[i]);
  return largest;
}

/// The sigmoid or the exponential of a quantized value, with a lookup table for the first 256.
template <bool IsSigmoid>
class QuantizedFunction {
 public:
  constexpr QuantizedFunction(double scale, int origin) : scale_(scale), origin_(origin) {
    for (int i = 0; i < kTableSize; ++i) table_[i] = compute(i);
  }

  [[nodiscard]] constexpr double operator()(int steps) const {
    return steps < kTableSize ? table_[steps] : compute(steps);
  }

 private:
  static constexpr int kTableSize = 256;

  [[nodiscard]] constexpr double compute(int steps) const {
    const double real = (steps - origin_) * scale_;
    return IsSigmoid ? sigmoid(real) : exponential(real);
  }

  double scale_;
  int origin_;
  std::array<double, kTableSize> table_{};
};

/// What the integers of one level stand for.
struct GridFunctions {
  QuantizedFunction<true> class_score;
  QuantizedFunction<true> objectness;
  QuantizedFunction<false> bin_weight;  ///< Takes a bin's distance below the largest bin.

  static GridFunctions of(const Model& model, const GridHead::Level& level) {
    const Tensor& classes = model.tensors[level.classes.tensor];
    const Tensor& objects = level.objectness ? model.tensors[level.objectness->tensor] : classes;
    return {{classes.scale, classes.zero_point},
            {objects.scale, objects.zero_point},
            {-model.tensors[level.boxes.tensor].scale, 0}};
  }

  /// The distance to a side, in cells: the mean of the bins' distribution.
  template <typename T>
  [[nodiscard]] constexpr double mean_bin(const T* logits, int bins) const {
    const int largest = largest_of(logits, bins);
    double total = 0;
    double mean = 0;
    for (int bin = 0; bin < bins; ++bin) {
      const double weight = bin_weight(largest - logits[bin]);
      total += weight;
      mean += weight * bin;
    }
    return mean / total;
  }
};

struct GridGeometry {
  GridHead::Family family;
  double stride;
  double anchor_width;
  double anchor_height;

  static GridGeometry of(const GridHead& head, const GridHead::Level& level) {
    return {head.family, 1.0 * level.stride, level.anchor_width, level.anchor_height};
  }

  /// Centre x and y, width and height, from the four numbers of the cell at `x` and `y`.
  [[nodiscard]] constexpr BoxNumbers centred(BoxNumbers box, int x, int y) const {
    if (family == GridHead::Family::kYolov8) {
      const auto [left, top, right, bottom] = box;
      return {(x + 0.5 + (right - left) / 2) * stride, (y + 0.5 + (bottom - top) / 2) * stride,
              (left + right) * stride, (top + bottom) * stride};
    }
    if (family == GridHead::Family::kYolox) {
      const double largest_logarithm = 20;
      return {(x + box[0]) * stride, (y + box[1]) * stride,
              exponential(std::min(box[2], largest_logarithm)) * stride,
              exponential(std::min(box[3], largest_logarithm)) * stride};
    }
    for (double& value : box) value = 2 * sigmoid(value);
    return {(x - 0.5 + box[0]) * stride, (y - 0.5 + box[1]) * stride,
            box[2] * box[2] * anchor_width, box[3] * box[3] * anchor_height};
  }
};

constexpr Box corners_of(const BoxNumbers& centred) {
  const auto [x, y, width, height] = centred;
  return {static_cast<float>(x - width / 2), static_cast<float>(y - height / 2),
          static_cast<float>(x + width / 2), static_cast<float>(y + height / 2)};
}

}  // namespace npu
