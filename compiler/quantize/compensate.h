// Rounding that makes up for its own errors.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/lower/weights.h"
#include "runtime/support/reporter.h"

namespace npu {

/// Rounds the weights one after the other, and lets each take up the errors so far as far as the
/// inputs are correlated (as GPTQ does). The bias takes up what is left of the mean.
///
/// `windows` are inputs less their zero points, each by tap and channel, as the layer sees them.
RoundedWeights round_with_compensation(const FoldedWeights& weights, const std::vector<float>& bias,
                                       int groups, int taps, std::span<const std::int16_t> windows,
                                       const Reporter& reporter);

}  // namespace npu
