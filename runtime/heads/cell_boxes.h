// The arithmetic of cell heads. It is constexpr, so that a GPU runs the same code.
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
struct CellFunctions {
  QuantizedFunction<true> class_score;
  QuantizedFunction<true> objectness;
  QuantizedFunction<false> bin_weight;  ///< Takes a bin's distance below the largest bin.

  static CellFunctions of(const Model& model, const CellHead::Level& level) {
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

struct CellGeometry {
  CellHead::Coding coding;
  double centre;
  double shift;
  Size stride;
  Size anchor;

  static CellGeometry of(const CellHead& head, const CellHead::Level& level) {
    return {head.coding, head.centre, head.shift, level.stride, level.anchor};
  }

  /// Centre x and y, width and height, from the four numbers of the cell at `x` and `y`.
  [[nodiscard]] constexpr BoxNumbers centred(const BoxNumbers& box, int x, int y) const {
    const auto across = span(box[0], box[2], x + centre, stride.width, anchor.width);
    const auto down = span(box[1], box[3], y + centre, stride.height, anchor.height);
    return {across[0] + shift, down[0] + shift, across[1], down[1]};
  }

 private:
  /// The middle and the extent along one axis, from that axis's two numbers.
  [[nodiscard]] constexpr std::array<double, 2> span(double first, double second, double place,
                                                     double cell, double prior) const {
    using enum CellHead::Coding;
    if (coding == kDistances)
      return {(place + (second - first) / 2) * cell, (first + second) * cell};
    if (coding == kSigmoids) {
      const double root = 2 * sigmoid(second);
      return {(place - 1 + 2 * sigmoid(first)) * cell, root * root * prior};
    }
    const double largest_logarithm = 20;
    const double growth =
        exponential(std::min(coding == kPriors ? 0.2 * second : second, largest_logarithm));
    if (coding == kOffsets) return {(place + first) * cell, growth * cell};
    return {coding == kPriors ? place * cell + 0.1 * first * prior
                              : (place - 0.5 + sigmoid(first)) * cell,
            growth * prior};
  }
};

constexpr Box corners_of(const BoxNumbers& centred) {
  const auto [x, y, width, height] = centred;
  return {static_cast<float>(x - width / 2), static_cast<float>(y - height / 2),
          static_cast<float>(x + width / 2), static_cast<float>(y + height / 2)};
}

}  // namespace npu
