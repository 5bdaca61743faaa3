// What a user may ask of quantization.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "compiler/calibrate/histogram.h"

namespace npu {

enum class Precision : std::uint8_t { kAuto, kInt8, kInt16, kFloat };

/// How much work goes into rounding 8-bit weights.
enum class Effort : std::uint8_t { kNearest, kCompensated, kThorough };

struct QuantizeOptions {
  Precision precision = Precision::kAuto;
  Effort effort = Effort::kCompensated;
  bool equalizes = true;
  /// Whether the samples are a few moments of a stream, which say little of what it will show.
  bool has_glimpses = false;
  double least_wide_weights = 0;  ///< The share of the weights that get 16 bits in any case.
  std::map<int, int> layer_bits;  ///< 8 or 16, for the layers that are not left to `precision`.
  std::map<int, Range> ranges;    ///< By tensor, in place of the measured ones.
};

}  // namespace npu
