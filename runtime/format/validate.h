#pragma once

#include <cstdint>
#include <stdexcept>

#include "runtime/format/model.h"

namespace npu {

/// Of a picture that a model takes.
inline constexpr int kMaxSide = 16384;
inline constexpr int kMaxRank = 8;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 28;
/// Of a row, and of the inputs that one output of a convolution or a reduction is made from.
inline constexpr int kMaxRun = 1 << 24;
/// Of a window's size, stride, dilation and padding.
inline constexpr int kMaxWindow = 4096;
inline constexpr int kMaxPieces = 1024;
inline constexpr int kMaxBins = 64;

class InvalidModel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws InvalidModel unless running the model stays inside its tensors and its accumulators.
/// Everything else in the runtime relies on this.
void validate(const Model& model);

}  // namespace npu
